//! One suite of behaviour, run every way to reach a log. In their own modules these tests use SQLite.

use crate::{
    harness::{WAY, Way},
    postgres_server,
};

fn run(way: Way, test: fn()) {
    if !way.uses_postgres || postgres_server::is_installed() {
        WAY.set(way);
        test();
    }
}

macro_rules! every_way {
    ($($module:ident: $($test:ident)+;)+) => {
        every_way!(@way postgres true false $($($module $test)+)+);
        every_way!(@way hub_on_sqlite false true $($($module $test)+)+);
        every_way!(@way hub_on_postgres true true $($($module $test)+)+);
    };
    (@way $name:ident $uses_postgres:literal $uses_hub:literal $($module:ident $test:ident)+) => {
        mod $name {$(
            #[test]
            fn $test() {
                super::run(super::Way { uses_postgres: $uses_postgres, uses_hub: $uses_hub }, crate::$module::$test);
            }
        )+}
    };
}

every_way! {
    apply:
        a_moved_branch_and_local_edits_are_merged
        a_conflict_changes_nothing_and_names_the_files
        commit_takes_the_patch_and_leaves_local_edits_out;
    audit:
        commits_anchor_the_log
        both_verifiers_accept_a_fresh_export_and_the_published_one;
    bad_input:
        each_is_refused_with_its_cause;
    chains:
        results_pass_through_a_chain_unchanged
        steps_cannot_be_skipped_or_repeated_but_can_fail_and_be_retried
        removing_cancels_what_is_unfinished_and_frees_the_id
        a_result_past_the_body_limit_is_kept_whole_with_a_warning;
    criteria:
        the_gate_lists_what_is_missing_failing_or_stale_and_opens_when_all_pass
        a_second_patch_makes_the_verdict_stale_for_every_way_in
        the_workers_own_pass_is_evidence_and_only_force_gets_past_it
        a_retry_puts_failing_criteria_and_their_output_in_the_next_brief
        a_repeated_verify_does_not_speak_for_a_later_patch;
    events:
        metadata_comes_back_as_it_was_written;
    inbox:
        a_broadcast_is_in_every_inbox_but_its_requesters
        a_task_is_in_the_inbox_of_whoever_has_the_turn
        marking_covers_only_what_was_shown
        messages_stay_until_those_shown_are_marked_read
        somebody_elses_rejection_is_the_requesters_to_decide
        waiting_ignores_held_work_and_what_is_older_than_the_cursor;
    keys:
        a_key_belongs_to_one_agent_and_one_request
        every_write_can_be_repeated_under_its_key;
    launch:
        an_answer_that_the_agent_gave_itself_is_left
        a_repeated_key_runs_nothing;
    leases:
        a_killed_holders_task_comes_back_with_only_the_requester_watching
        cancelling_rejecting_and_retrying_each_wake_a_narrow_watch;
    mcp:
        the_official_client_carries_out_a_hand_off_on_each_revision
        a_wait_consumes_nothing_and_ends_when_asked;
    mcp_compat:
        mempalace_tools_carry_out_a_hand_off;
    needs:
        a_diamond_across_separate_clones_ends_with_every_change
        a_need_that_cannot_be_met_reaches_the_dependants_requester
        a_superseded_need_passes_to_its_successor_and_never_makes_a_circle;
    presence:
        create_says_whether_the_line_needs_pasting_and_catches_a_slip;
    queue:
        an_entry_has_a_lease_only_if_it_asks_and_a_pickup_can_wait
        an_entry_is_created_picked_up_and_completed_in_rp1s_envelope
        every_failure_is_an_envelope_and_writes_nothing;
    races:
        racing_repeats_of_one_key_append_once
        a_follower_beside_eight_writers_sees_every_event_once_in_order;
    redact:
        only_the_writer_redacts_unless_forced_and_repeating_appends_nothing;
    replay:
        a_task_and_a_list_are_as_they_were_at_any_event_or_time
        replay_shows_each_change_of_state_and_filters;
    results:
        a_new_version_keeps_title_chain_and_step_and_the_old_one_stays;
    submit:
        both_trees_are_identical_after_a_hand_off;
    tasks:
        a_hand_off_is_four_commands_and_each_wakes_the_other_agent
        a_dry_run_shows_the_exact_task_and_appends_nothing
        a_question_is_answered_and_a_retry_carries_what_was_said
        a_task_is_named_by_number_id_prefix_or_pasted_line
        lists_filter_page_and_hide_what_is_archived
        next_takes_the_highest_priority_then_the_oldest
        superseding_is_one_step_and_only_the_requesters;
    transfer:
        a_later_export_adds_only_what_is_new_redactions_included
        a_failed_import_gives_the_line_and_changes_nothing
        rebuild_and_backup_run_while_others_read_and_write;
    watch:
        a_first_watch_shows_what_is_waiting_and_skips_what_is_settled
        each_agent_and_filter_has_its_own_cursor
        a_state_file_holds_the_cursor_and_a_bad_one_replays
        a_watcher_whose_pipe_closes_loses_nothing
        following_ends_when_idle_and_says_whether_anything_came;
    work:
        a_chain_runs_through_two_workers_each_step_on_the_one_before
        queue_entries_run_only_when_asked_for;
}
