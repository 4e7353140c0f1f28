//! Finds the field in which the `Debug` texts of two values differ.

/// One pair of brackets that is open.
struct Level {
    /// The name of the current field, or the current key of a map.
    name: Option<String>,
    index: usize,
    is_list: bool,
    /// Where the current item begins.
    start: usize,
}

/// The path to the first difference, as in `pose.position[1]` or `0.x`. It is empty if the values differ as a whole.
pub(super) fn first_differing_field(ours: &str, theirs: &str) -> String {
    let (mut levels, mut quote, mut is_escaped) = (Vec::<Level>::new(), None, false);
    for ((at, character), _) in ours.char_indices().zip(theirs.chars()).take_while(|((_, ours), theirs)| ours == theirs)
    {
        match (character, levels.last_mut()) {
            _ if std::mem::take(&mut is_escaped) => {}
            ('\\', _) => is_escaped = true,
            _ if quote.is_some() => quote = quote.filter(|&quote| quote != character),
            ('"' | '\'', _) => quote = Some(character),
            ('(' | '[' | '{', _) => {
                levels.push(Level { name: None, index: 0, is_list: character != '(', start: at + 1 })
            }
            (')' | ']' | '}', _) => _ = levels.pop(),
            (',', Some(level)) => *level = Level { name: None, index: level.index + 1, start: at + 1, ..*level },
            (':', Some(level)) => _ = level.name.get_or_insert_with(|| ours[level.start..at].trim().to_owned()),
            _ => {}
        }
    }
    let step = |Level { name, index, is_list, .. }| match name {
        Some(name) => format!(".{name}"),
        None if is_list => format!("[{index}]"),
        None => format!(".{index}"),
    };
    levels.into_iter().map(step).collect::<String>().trim_start_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::first_differing_field;

    #[test]
    fn path_leads_through_structs_tuples_and_lists_and_not_into_texts() {
        let cases = [
            ("Hp(1)", "Hp(12)", "0"),
            ("Ship { hp: 1, at: [0.0, 1.5] }", "Ship { hp: 1, at: [0.0, 1.25] }", "at[1]"),
            ("A { b: B { c: (1, 2) }, d: 3 }", "A { b: B { c: (1, 2) }, d: 4 }", "d"),
            (r#"N { text: "a, \" (b: é", n: 1 }"#, r#"N { text: "a, \" (b: é", n: 2 }"#, "n"),
            ("Walk", "Run", ""),
        ];
        for (ours, theirs, path) in cases {
            assert_eq!(first_differing_field(ours, theirs), path);
        }
    }
}
