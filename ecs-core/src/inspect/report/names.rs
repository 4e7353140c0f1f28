//! Shortens paths for places with little room.

/// Drops the modules from each path in `name`: `game::follow<game::units::Tank>` becomes `follow<Tank>`.
pub(super) fn short(name: &str) -> String {
    let (mut short, mut word_start, mut rest) = (String::new(), 0, name);
    while let Some(character) = rest.chars().next() {
        if let Some(after) = rest.strip_prefix("::").filter(|_| word_start < short.len()) {
            short.truncate(word_start);
            rest = after;
            continue;
        }
        short.push(character);
        if !(character.is_alphanumeric() || character == '_') {
            word_start = short.len();
        }
        rest = &rest[character.len_utf8()..];
    }
    short
}

#[cfg(test)]
mod tests {
    use super::short;

    #[test]
    fn modules_go_and_everything_else_stays() {
        assert_eq!(short("game::follow<&game::units::Tänk, [a::B; 2]>"), "follow<&Tänk, [B; 2]>");
        assert_eq!(short("<a::B as c::D>::step"), "<B as D>::step");
        assert_eq!(short("command playback"), "command playback");
    }
}
