/// The items that `names` ask for, or all if there are no names. A name is an item's id, or the
/// part of it before a hyphen.
///
/// # Errors
///
/// If a name fits nothing.
pub fn select<'a, T>(items: &'a [T], names: &[String], id: impl Fn(&T) -> &str) -> Result<Vec<&'a T>, String> {
    let fits = |item: &T, name: &str| id(item) == name || id(item).split('-').next() == Some(name);
    if let Some(unknown) = names.iter().find(|name| !items.iter().any(|item| fits(item, name))) {
        let known = Vec::from_iter(items.iter().map(&id)).join(", ");
        return Err(format!("there is no `{unknown}`; choose from {known}"));
    }
    let wanted = |item: &&T| names.is_empty() || names.iter().any(|name| fits(item, name));
    Ok(items.iter().filter(wanted).collect())
}

#[cfg(test)]
mod tests {
    use super::select;

    const IDS: [&str; 3] = ["spawn-batch", "spawn-each", "despawn"];

    #[test]
    fn the_first_part_of_an_id_selects_its_family() {
        let chosen = select(&IDS, &["spawn".into()], |id| id);
        assert_eq!(chosen.unwrap(), [&"spawn-batch", &"spawn-each"]);
    }

    #[test]
    fn an_unknown_name_lists_the_known_ones() {
        let error = select(&IDS, &["spa".into()], |id| id).unwrap_err();
        assert_eq!(error, "there is no `spa`; choose from spawn-batch, spawn-each, despawn");
    }
}
