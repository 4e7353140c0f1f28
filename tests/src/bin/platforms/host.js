// Runs the wasm32 build of this program. Usage: node host.js FILE.wasm
const fs = require('fs');

const host = {
  write_text: (stream, start, bytes) => fs.writeSync(stream, new Uint8Array(program.memory.buffer, start >>> 0, bytes)),
};
const program = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(process.argv[2])), { host }).exports;
process.exitCode = program.main(0, 0);
