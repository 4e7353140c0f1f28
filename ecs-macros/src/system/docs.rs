//! The text that `#[system]` adds to a system's docs, whose signature no longer shows what the user wrote.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, ExprLit, Lit, Meta, ReturnType, Type};

use super::{Model, Source};
use crate::{print, spelling};

/// A longer signature gets a line for each parameter.
const WIDTH: usize = 90;

pub(super) fn attributes(model: &Model) -> TokenStream {
    let written = model.function.attrs.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(&pair.value),
        _ => None,
    });
    // Rustdoc strips the indent that all lines share. With less of it here, the user's text could become a doctest.
    let indent = written.filter_map(indent).min();
    let lines = lines(model).into_iter().map(|line| " ".repeat(indent.unwrap_or(0)) + &line);
    match indent {
        Some(_) => quote!(#(#[doc = #lines])*),
        // The compiler must not see the text, or it would silence `missing_docs`.
        None => quote!(#[cfg_attr(doc, #(doc = #lines),*)]),
    }
}

/// `None` for a blank text.
fn indent(text: &Expr) -> Option<usize> {
    let Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) = text else { return Some(0) };
    text.value().lines().filter_map(|line| line.find(|mark| mark != ' ' && mark != '\t')).min()
}

fn lines(model: &Model) -> Vec<String> {
    let mut lines = ["", "# System", "", "```text"].map(String::from).to_vec();
    lines.extend(signature(model));
    lines.extend(["```", ""].map(String::from));
    lines.extend(facts(model).iter().map(|fact| format!("- {fact}.")));
    lines
}

fn signature(model: &Model) -> Vec<String> {
    let signature = &model.function.sig;
    let inputs = model.inputs.iter().map(|input| {
        let mark = if input.source == Source::World { "" } else { "#[arg] " };
        format!("{mark}{}: {}", print::declaration(&input.declared.pat), print::declaration(&input.declared.ty))
    });
    let inputs: Vec<_> = inputs.collect();
    let start = format!("fn {}{}(", signature.ident, print::declaration(&signature.generics));
    let end = match &signature.output {
        ReturnType::Default => ")".to_owned(),
        ReturnType::Type(_, ty) => format!(") -> {}", print::declaration(ty)),
    };
    let mut lines = vec![format!("{start}{}{end}", inputs.join(", "))];
    if lines[0].len() > WIDTH {
        lines = [vec![start], inputs.iter().map(|input| format!("    {input},")).collect(), vec![end]].concat();
    }
    if let Some(clause) = &signature.generics.where_clause {
        lines.push("where".to_owned());
        lines.extend(clause.predicates.iter().map(|predicate| format!("    {},", print::declaration(predicate))));
    }
    lines
}

fn facts(model: &Model) -> Vec<String> {
    let (options, placement) = (&model.options, &model.options.placement);
    let mut facts = Vec::new();
    if options.for_each.is_some() {
        let filter = options.filter.as_ref().map(|filter| format!(" that passes {}", code_of(filter)));
        facts.push(format!("Runs for each matching entity{}", filter.unwrap_or_default()));
    }
    let place = placement.first.map(|_| "first ").or(placement.last.map(|_| "last ")).unwrap_or_default();
    let group = placement.group.as_ref().map_or("`Simulation`".to_owned(), code_of);
    facts.push(format!("By default it is placed {place}in the group {group}"));
    for (words, list) in [("after", &placement.after), ("before", &placement.before), ("only if", &options.conditions)]
    {
        let list: Vec<_> = list.iter().map(|value| code(&print::expression(value))).collect();
        facts.extend((!list.is_empty()).then(|| format!("Runs {words} {}", list.join(" and "))));
    }
    let states: Vec<_> = placement.states.iter().map(|state| code(&print::expression(state))).collect();
    facts.extend((!states.is_empty()).then(|| format!("Its states: {}", states.join(", "))));
    facts.extend(options.main_thread.map(|_| "Runs on the thread that runs the schedule".to_owned()));
    facts.extend(takeovers(model));
    facts.extend(options.body.as_ref().map(|body| format!("Its body is the plain function `{}`", body.name)));
    facts
}

/// What a write group can take over, as far as spelling shows. An alias may hide more, so nothing says that this is all.
fn takeovers(model: &Model) -> Vec<String> {
    let mut facts = Vec::new();
    let mut add = |place: String, written: Vec<&Type>| {
        let names: Vec<_> = written.into_iter().map(code_of).collect();
        facts.push(match names.is_empty() {
            true => format!("It filters by write group {place}"),
            false => format!("A write group can take over {} {place}", names.join(" and ")),
        });
    };
    if model.options.filter.as_ref().is_some_and(filters_write_groups) {
        add("in its own row".to_owned(), model.parameter_types().flat_map(written).collect());
    }
    for input in model.inputs.iter().filter(|input| input.source == Source::World) {
        for (name, ty) in spelling::named_members(&input.declared.pat, &input.declared.ty) {
            let inner = ["Option", "QuerySet"].iter().find_map(|wrapper| spelling::first_argument(ty, wrapper));
            for written in spelling::members(inner.unwrap_or(ty)).into_iter().filter_map(open_writes) {
                add(format!("in {}", if name.is_empty() { code_of(ty) } else { code(&name) }), written);
            }
        }
    }
    facts
}

/// What a parameter is seen to write, if it gives way to write groups.
fn open_writes(parameter: &Type) -> Option<Vec<&Type>> {
    if let Some([_, output, ..]) = spelling::arguments(parameter, "Propagate").as_deref() {
        return Some(vec![output]);
    }
    match ["Query", "Single"].iter().find_map(|name| spelling::arguments(parameter, name))?[..] {
        [data, filter] if filters_write_groups(filter) => Some(written(data)),
        _ => None,
    }
}

/// Inside an `Or` the filter need not hold, so only tuples are searched.
fn filters_write_groups(filter: &Type) -> bool {
    spelling::members(filter).iter().any(|member| spelling::arguments(member, "FilterWriteGroup").is_some())
}

fn written(data: &Type) -> Vec<&Type> {
    spelling::terms(data).into_iter().filter(|term| term.mutability.is_some()).map(|term| &*term.elem).collect()
}

fn code_of(ty: &Type) -> String {
    code(&print::declaration(ty))
}

/// A code span that no backtick in a literal can end.
fn code(text: &str) -> String {
    let fence = "`".repeat(text.matches('`').count() + 1);
    format!("{fence}{text}{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::Mistakes;
    use crate::system::parse_options;

    fn model(settings: TokenStream, item: TokenStream) -> Model {
        let mistakes = &mut Mistakes::default();
        Model::new(parse_options(settings, mistakes), syn::parse2(item).unwrap(), mistakes)
    }

    #[test]
    fn the_text_shows_the_signature_the_placement_and_the_takeovers() {
        let settings = quote! {
            for_each, filter = (With<T>, FilterWriteGroup), group = FixedStep, last, after = steer, after = push::<T>,
            before = draw, run_if = |time: Time| time.tick() > 1, in_state = Screen::Level, body = fall_one
        };
        let item = quote! {
            fn fall<T>(#[arg] ref pull: Vec<f32>, position: &mut Position, spin: Option<&mut Spin>, mass: &Mass) -> Result
            where T: Component {}
        };
        let expected = "
# System

```text
fn fall<T>(
    #[arg] ref pull: Vec<f32>,
    position: &mut Position,
    spin: Option<&mut Spin>,
    mass: &Mass,
) -> Result
where
    T: Component,
```

- Runs for each matching entity that passes `(With<T>, FilterWriteGroup)`.
- By default it is placed last in the group `FixedStep`.
- Runs after `steer` and `push::<T>`.
- Runs before `draw`.
- Runs only if `|time: Time| time.tick() > 1`.
- Its states: `Screen::Level`.
- A write group can take over `Position` and `Spin` in its own row.
- Its body is the plain function `fall_one`.";
        assert_eq!(lines(&model(settings, item)).join("\n"), expected);
    }

    #[test]
    fn only_writes_that_are_seen_to_give_way_are_named() {
        let item = quote! {
            fn all(
                open: Query<(&mut A, &B), FilterWriteGroup>,
                _: Option<Single<&mut C, (With<B>, FilterWriteGroup)>>,
                (walk, set): (Propagate<&B, D>, QuerySet<(Query<&mut E>, Query<Mover, FilterWriteGroup>)>),
                along: Propagate<&B, I, Follows>,
                closed: Query<&mut F>,
                unsure: Query<&mut G, Or<(FilterWriteGroup, With<B>)>>,
                hidden: Query<&mut H, Alias>,
            ) {}
        };
        let expected = [
            "By default it is placed in the group `Simulation`",
            "A write group can take over `A` in `open`",
            "A write group can take over `C` in `Option<Single<&mut C, (With<B>, FilterWriteGroup)>>`",
            "A write group can take over `D` in `walk`",
            "It filters by write group in `set`",
            "A write group can take over `I` in `along`",
        ];
        assert_eq!(facts(&model(quote!(), item)), expected);
    }

    #[test]
    fn the_text_follows_the_users_indent_and_is_no_substitute_for_docs() {
        let text = |item| attributes(&model(quote!(), item)).to_string();
        assert!(
            text(quote!(
                #[doc = "    Falls."]
                fn fall() {}
            ))
            .contains("[doc = \"    # System\"]")
        );
        assert!(
            text(quote!(
                #[doc(alias = "drop")]
                fn fall() {}
            ))
            .starts_with("# [cfg_attr (doc ,")
        );
    }
}
