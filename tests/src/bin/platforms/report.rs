//! The lines of the report.

#[derive(Default)]
pub struct Report {
    pub text: String,
}

impl Report {
    pub fn number(&mut self, name: &str, number: u64) {
        self.text += &format!("{name}: {number:016x}\n");
    }

    /// By FNV-1a, so that a fault of the world's checksum cannot hide here too.
    pub fn digest(&mut self, name: &str, bytes: impl IntoIterator<Item = u8>) {
        let step = |sum: u64, byte: u8| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        self.number(name, bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, step));
    }
}
