//! What each system implements separately, tested with no shell, no git and no Unix signal.

mod place;
mod processes;
mod stand_in;
mod store;

use libtest_mimic::Trial;

pub use self::stand_in::be_stand_in;

macro_rules! trials {
    ($($module:ident::$name:ident),+ $(,)?) => {
        vec![$(Trial::test(concat!("portable::", stringify!($module), "::", stringify!($name)), || {
            $module::$name();
            Ok(())
        })),+]
    };
}

pub fn trials() -> Vec<Trial> {
    trials![
        store::a_hand_off_is_verified_exported_and_imported,
        store::only_one_of_many_processes_gets_a_claim,
        store::a_waiter_is_woken_by_another_process,
        store::a_hub_serves_a_hand_off_and_wakes_a_waiter,
        store::a_host_that_does_not_exist_is_known_not_to_have_been_written_to,
        store::mcp_creates_a_task,
        store::the_frozen_store_of_format_1_verifies,
        processes::a_timeout_ends_the_agents_whole_tree,
        processes::killing_the_launcher_ends_the_agents_whole_tree,
        processes::a_workspace_takes_one_launch_at_a_time_and_has_a_plain_path,
        processes::a_waiter_stops_listening_once_its_pipe_closes,
        processes::a_waiter_stops_listening_once_its_parent_has_gone,
        processes::a_script_keeps_its_quotes,
        processes::setup_writes_hooks_that_it_can_find_again,
    ]
}
