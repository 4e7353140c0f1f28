//! Prints tokens on one line, spaced as a person writes them. `to_string` spaces the tokens of a syntax tree evenly.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use quote::ToTokens;

/// The keywords that a value or a type can follow.
const PREFIXES: [&str; 12] = ["as", "const", "dyn", "else", "if", "in", "let", "match", "move", "mut", "ref", "return"];

/// The operators of several characters. `>>` is left out, for it mostly closes two lists.
const OPERATORS: [&str; 14] = ["::", "->", "=>", "==", "!=", "<=", ">=", "&&", "||", "..", "..=", "+=", "-=", "<<"];

/// Prints a type, a pattern or generics, in which each `<` opens a list.
pub(crate) fn declaration(tokens: impl ToTokens) -> String {
    print(tokens.into_token_stream(), false)
}

pub(crate) fn expression(tokens: impl ToTokens) -> String {
    print(tokens.into_token_stream(), true)
}

fn print(tokens: TokenStream, is_expression: bool) -> String {
    let (mut text, mut previous) = (String::new(), String::new());
    let (mut follows_value, mut wants_space, mut open_lists, mut in_closure_head) = (false, false, 0, false);
    for word in words(tokens, is_expression) {
        let opens_list = !is_expression || !follows_value || in_closure_head;
        // Whether it takes a space before it and after it, and whether it ends a value or a type.
        let (before, after, is_value) = match word.as_str() {
            "," | ";" | ":" => (false, true, false),
            "." | ".." | "..=" | "::" => (!follows_value, false, false),
            "?" if follows_value => (false, true, true),
            "<" if opens_list || open_lists > 0 => {
                open_lists += 1;
                (!follows_value, false, false)
            }
            ">" if open_lists > 0 => {
                open_lists -= 1;
                (false, true, true)
            }
            "|" if in_closure_head || !follows_value => {
                in_closure_head = !in_closure_head;
                (in_closure_head, !in_closure_head, false)
            }
            "!" if follows_value => (false, false, true),
            "&" | "&&" | "*" | "-" | "!" | "?" | "#" if !follows_value => (true, false, false),
            _ if word.starts_with(['(', '[']) => (!follows_value || previous.starts_with('\''), true, true),
            _ => {
                let is_operator = word.starts_with(|first: char| !first.is_alphanumeric() && !"_'\"{$".contains(first));
                (true, true, !is_operator && !PREFIXES.contains(&word.as_str()))
            }
        };
        if before && wants_space {
            text.push(' ');
        }
        text += &word;
        (wants_space, follows_value, previous) = (after, is_value, word);
    }
    text
}

/// The text of each token, with a lifetime or an operator as one word.
fn words(tokens: TokenStream, is_expression: bool) -> Vec<String> {
    let (mut words, mut is_joined) = (Vec::<String>::new(), false);
    for token in tokens {
        let word = match &token {
            TokenTree::Group(group) => {
                let inner = print(group.stream(), is_expression);
                // The comma after a list's last item is layout, but that of `(A,)` has a meaning.
                let inner = inner.strip_suffix(',').filter(|rest| rest.contains(',')).unwrap_or(&inner);
                match group.delimiter() {
                    Delimiter::Parenthesis => format!("({inner})"),
                    Delimiter::Bracket => format!("[{inner}]"),
                    Delimiter::Brace => format!("{{ {inner} }}"),
                    Delimiter::None => inner.to_owned(),
                }
            }
            other => other.to_string().replace(['\r', '\n'], " "),
        };
        match words.last_mut().filter(|_| is_joined) {
            Some(last) if last == "'" || OPERATORS.contains(&format!("{last}{word}").as_str()) => *last += &word,
            _ => words.push(word),
        }
        is_joined = matches!(token, TokenTree::Punct(mark) if mark.spacing() == Spacing::Joint);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_come_out_as_they_were_written() {
        for text in [
            "Query<'w, (Entity, &'static mut a::B, Option<&C<[u8; 4]>>), (With<D>,)>",
            "Box<dyn Fn(&mut World, &'a [u8]) -> u8 + Send>",
            "<T as Trait>::Item",
            "Mover { position, .. }",
            "<'a, T: ?Sized + 'a, const N: usize>",
        ] {
            assert_eq!(declaration(text.parse::<TokenStream>().unwrap()), text);
        }
        for text in [
            "move |time: Time, n: Res<N>| time.tick() % 60 == 0 && !n.0.is_empty() || -n.1 < 2 * *n.2",
            "spawn::<A, 3>(1, vec![2]).named(\"boss\")",
            "|| (0..=9).contains(&x)",
        ] {
            assert_eq!(expression(text.parse::<TokenStream>().unwrap()), text);
        }
    }
}
