//! The mistakes in a system that its tokens alone show. The compiler finds the others, through traits.

use syn::{ReturnType, Safety, Signature, Type};

use super::Model;
use crate::MAX_TUPLE;
use crate::options::Mistakes;
use crate::spelling;

pub(super) fn validate(model: &Model, mistakes: &mut Mistakes) {
    let (options, signature) = (&model.options, &model.function.sig);
    options.placement.validate(&signature.ident, mistakes);
    if let (Some(filter), None) = (&options.filter, options.for_each) {
        mistakes.on(filter, "`filter` is for `for_each` systems; add `for_each`, or put the filter in the `Query`");
    }
    if let Some(body) = options.body.as_ref().filter(|body| body.name == signature.ident) {
        mistakes.on(&body.name, "this name is that of the function that makes the system; give the body another");
    }
    mistakes.check(model.function.modifiers.require_empty());
    check_qualifiers(signature, mistakes);
    if let Some(word) = spelling::find_keyword(signature, "Self") {
        mistakes.on(word, "a system cannot use `Self`; write the name of the type");
    }
    check_output(&signature.output, mistakes);
    check_inputs(model, mistakes);
}

fn check_qualifiers(signature: &Signature, mistakes: &mut Mistakes) {
    if let Some(word) = &signature.constness {
        mistakes.on(word, "a system cannot be `const`; remove it");
    }
    if let Some(word) = &signature.asyncness {
        mistakes.on(word, "a system cannot be `async`; remove it, and keep work that spans frames in a `Local`");
    }
    if let Safety::Unsafe(word) = &signature.safety {
        mistakes.on(word, "a system cannot be `unsafe`, for a schedule calls it; use an `unsafe` block in its body");
    }
    if let Some(abi) = &signature.abi {
        mistakes.on(abi, "a system cannot be `extern`; remove it");
    }
}

fn check_output(output: &ReturnType, mistakes: &mut Mistakes) {
    let ReturnType::Type(_, ty) = output else { return };
    if matches!(spelling::bare(ty), Type::Never(_) | Type::Reference(_)) || spelling::find_keyword(ty, "impl").is_some()
    {
        mistakes.on(ty, "a system cannot return this; return `()`, or a `Result<(), E>` that names its error type");
    }
}

fn check_inputs(model: &Model, mistakes: &mut Mistakes) {
    for word in model.inputs.iter().filter_map(|input| spelling::find_keyword(&input.declared.ty, "impl")) {
        mistakes.on(word, "a system cannot take `impl Trait`; name a type parameter, as in `fn name<T: Trait>(..)`");
    }
    if let Some(extra) = model.parameter_types().nth(MAX_TUPLE) {
        let derive = if model.options.for_each.is_some() { "QueryData" } else { "SystemParam" };
        let cure = format!("gather some in a tuple, or in a struct with `#[derive({derive})]`");
        mistakes.on(extra, format!("a system takes at most {MAX_TUPLE} parameters; {cure}"));
    }
    for ty in model.parameter_types() {
        spelling::check_not_static(ty, "leave the lifetime out", mistakes);
        spelling::check_aliasing(&spelling::query_terms(ty), mistakes);
    }
    if model.options.for_each.is_some() {
        spelling::check_aliasing(&model.parameter_types().flat_map(spelling::terms).collect::<Vec<_>>(), mistakes);
    }
}
