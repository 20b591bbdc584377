//! The order in which a batch's commands run.

use std::collections::HashMap;

/// One command of a batch.
#[derive(Debug, Clone, PartialEq)]
pub struct OrderedCheck {
    pub script: String,
    /// Whether the files that earlier commands have made are removed before it.
    pub starts_clean: bool,
}

/// Each command of `lists`, once. A command may use what those before it in its own list have built, and
/// must not rest on any other. So each list starts clean, unless it begins with a command that has been
/// run already, and it is then put straight after that command's list.
pub fn order_checks(lists: &[Vec<&str>]) -> Vec<OrderedCheck> {
    let mut first_list_of = HashMap::new();
    for (place, script) in
        (0..).zip(lists).flat_map(|(place, list)| list.iter().map(move |it| (place, *it)))
    {
        first_list_of.entry(script).or_insert(place);
    }
    let mut lists: Vec<_> = lists.iter().filter(|list| !list.is_empty()).collect();
    lists.sort_by_key(|list| first_list_of[list[0]]);
    let mut ordered = Vec::new();
    for (place, script) in lists.into_iter().flat_map(|list| list.iter().enumerate()) {
        if first_list_of.remove(script).is_some() {
            ordered.push(OrderedCheck { script: (*script).to_owned(), starts_clean: place == 0 });
        }
    }
    ordered
}
