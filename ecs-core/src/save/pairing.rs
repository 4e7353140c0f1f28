//! Pairs the program's systems with those of a save, though they may have moved to other modules or schedules.

use std::sync::Arc;

use disqualified::ShortName;
use hashbrown::{HashMap, HashSet};

/// What a system or a condition goes by, in a save or in the program.
pub(super) struct Identity {
    pub(super) schedule: usize,
    pub(super) name: String,
    /// 0 for a system.
    pub(super) condition: u32,
    /// That of a condition, unless it is a closure.
    pub(super) function: String,
    /// When it runs, if it is a hook, an entry or an exit.
    pub(super) hook: String,
    pub(super) has_locals: bool,
}

/// For each of `ours`, its place among `saved`. Version 1 knows its conditions by number, and not by function, and
/// does not tell hooks from systems.
pub(super) fn pair(ours: &[&Identity], saved: &[&Identity], has_functions: bool) -> Vec<Option<usize>> {
    let partners = pair_schedules(ours, saved);
    let (mut found, mut is_taken) = (vec![None; ours.len()], vec![false; saved.len()]);
    // Each round asks for less: first the path, the schedule and a hook's owner, at last only the name.
    let rounds = [None, Some(1), Some(0)].into_iter().flat_map(|modules| [(modules, true), (modules, false)]);
    for ((modules, is_by_schedule), is_by_hook) in rounds.flat_map(|round| [(round, true), (round, false)]) {
        let key = |identity: &Identity, schedule: Option<usize>| {
            let which = if has_functions { identity.condition.min(1) } else { identity.condition };
            let function = if has_functions { identity.function.clone() } else { String::new() };
            let hook = (is_by_hook && has_functions).then(|| identity.hook.clone());
            (path_end(&identity.name, modules), which, function, hook, schedule.filter(|_| is_by_schedule))
        };
        let mut groups: HashMap<_, [Vec<usize>; 2]> = HashMap::new();
        for (index, identity) in ours.iter().enumerate().filter(|&(index, _)| found[index].is_none()) {
            let partner = partners.get(&identity.schedule).copied().unwrap_or(usize::MAX);
            groups.entry(key(identity, Some(partner))).or_default()[0].push(index);
        }
        for (index, identity) in saved.iter().enumerate().filter(|&(index, _)| !is_taken[index]) {
            groups.entry(key(identity, Some(identity.schedule))).or_default()[1].push(index);
        }
        // Several of one name, such as those of one function with other arguments, go by their order.
        let is_one_name =
            |indices: &[usize], all: &[&Identity]| indices.iter().all(|&index| all[index].name == all[indices[0]].name);
        for [new, old] in groups.into_values().filter(|[new, old]| is_one_name(new, ours) && is_one_name(old, saved)) {
            // Nothing tells which of several closures has come or gone.
            let has_state = |&old: &usize| saved[old].condition > 0 && saved[old].has_locals;
            if new.len() != old.len() && old.iter().any(has_state) {
                continue;
            }
            for (new, old) in new.into_iter().zip(old) {
                (found[new], is_taken[old]) = (Some(old), true);
            }
        }
    }
    found
}

/// The saved schedule for each of ours: the one that has the most systems in common with it, then the nearest.
fn pair_schedules(ours: &[&Identity], saved: &[&Identity]) -> HashMap<usize, usize> {
    let names = |all: &[&Identity]| {
        let mut schedules: HashMap<Arc<str>, HashSet<usize>> = HashMap::new();
        for (identity, modules) in all.iter().flat_map(|identity| [(identity, None), (identity, Some(0))]) {
            schedules.entry(path_end(&identity.name, modules).into()).or_default().insert(identity.schedule);
        }
        schedules
    };
    let (our_names, mut common) = (names(ours), HashMap::<(usize, usize), usize>::new());
    for (name, theirs) in names(saved) {
        for pair in
            our_names.get(&name).into_iter().flatten().flat_map(|&new| theirs.iter().map(move |&old| (new, old)))
        {
            *common.entry(pair).or_default() += 1;
        }
    }
    let mut pairs: Vec<_> = common.into_iter().collect();
    pairs.sort_by_key(|&((new, old), count)| (std::cmp::Reverse(count), new.abs_diff(old), new, old));
    let mut partners = HashMap::new();
    for ((new, old), _) in pairs {
        if !partners.values().any(|&taken| taken == old) {
            partners.entry(new).or_insert(old);
        }
    }
    partners
}

/// The name, with no module or with its own. `None` keeps the whole path.
fn path_end(path: &str, modules: Option<usize>) -> String {
    let Some(modules) = modules else { return path.to_owned() };
    let outer = path.split('<').next().unwrap_or(path).rsplit("::").skip(1).take(modules);
    outer.fold(ShortName(path).to_string(), |name, module| format!("{module}::{name}"))
}
