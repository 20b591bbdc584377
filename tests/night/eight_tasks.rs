//! Eight dependent tasks, with every kind of setback, reach the branch with one command.

use serde_json::Value;

use super::fixture::*;
use crate::support::*;

const FILES: &str = r#"mkdir tests; echo 'greet() { echo hi; }' > lib.sh; echo '. ./lib.sh; greet' > tests/0.sh; echo apple > list
    echo 'for test in tests/*.sh; do sh -e $test || exit 1; done' > test.sh"#;

const PLAN: &str = "\
- [ ] Add a readme
  - name: readme
- [ ] List cherries
  - name: cherries
  - needs: readme
- [ ] List bananas
  - name: bananas
  - needs: readme
- [ ] Rename greet to hello
  - name: rename
  - needs: readme
- [ ] Test the greeting
  - name: greeting
  - needs: readme
- [ ] Test the list
  - name: list
  - needs: cherries
- [ ] Add a motto
  - name: motto
  - needs: bananas
- [ ] Write two notes
  - needs: rename, greeting, list, motto
";

/// It goes by the files that it finds, so it can be stopped anywhere and started again.
const AGENT: &str = r#"
brief=$(cat)
echo '{"cost_usd": 0.25}' > $BATONLOG_REPORT
if [ -n "$BATONLOG_LAUNCHED_READ_ONLY" ]; then
  if [ $BATONLOG_TASK = 7 ] && grep -q wrong motto; then
    echo '{"verdict": "FAIL", "reason": "The motto is wrong.", "comments": [{"path": "motto", "line": 1, "text": "Say right."}]}'
  else
    echo '{"verdict": "PASS", "reason": "Fine."}'
  fi
  exit
fi
list() { lines=$({ grep '^[a-z]' list; echo $1; } | sort -u); echo "$lines" > list; }
case $BATONLOG_TASK in
  1) echo readme > README ;;
  2) list cherry ;;
  3) list banana ;;
  4) for file in lib.sh tests/*.sh; do new=$(sed s/greet/hello/ $file); echo "$new" > $file; done ;;
  5) echo ". ./lib.sh; $(cut -d'(' -f1 lib.sh)" > tests/5.sh ;;
  6) if [ -e tests/6.sh ]; then echo 'grep cherry list' > tests/6.sh; else echo 'grep durian list' > tests/6.sh; fi ;;
  7) case $brief in *'motto:1: Say right.'*) echo right > motto ;; *) echo wrong > motto ;; esac ;;
  8) if [ -e note-1 ]; then echo second > note-2; else
       echo first > note-1; echo "{\"cost_usd\": 0.25, \"retry_after_s\": $RESET_S}" > $BATONLOG_REPORT; exit 75
     fi ;;
esac
echo Done.
"#;

/// The requester, and the command that runs the plan. The vendor's limit lasts for `reset_s`.
pub fn prepare(world: &World, reset_s: u32) -> (Shell, &'static str) {
    let agents = ["alpha", "beta"].map(|name| agent(world, name, "work review", AGENT)).concat();
    let req = project(world, &format!("[[check]]\nrun = 'sh test.sh'\n{agents}"), FILES);
    (req.env("RESET_S", reset_s.to_string()), plan(&req, PLAN))
}

/// The branch has the right files, and one commit for each task, in a checkout that is up to date.
#[track_caller]
pub fn assert_all_landed_once(req: &Shell) {
    let files = req.sh("git status --porcelain; cat README list lib.sh tests/* motto note-*");
    let tests = ". ./lib.sh; hello\n. ./lib.sh; hello\ngrep cherry list";
    assert_eq!(
        files,
        format!(
            "readme\napple\nbanana\ncherry\nhello() {{ echo hi; }}\n{tests}\nright\nfirst\nsecond"
        )
    );
    let named =
        req.sh("git log --format='%(trailers:key=Batonlog-Task,valueonly)' | grep . | sort");
    let tasks = req.json("task list")["tasks"].as_array().unwrap().clone();
    let mut ids: Vec<_> = tasks.iter().map(|task| text(&task["id"])).collect();
    ids.sort();
    assert_eq!(
        (named.lines().collect::<Vec<_>>(), ids.len()),
        (ids.iter().map(String::as_str).collect(), 8)
    );
    for number in 1..=8 {
        assert_eq!(req.effects(number).matches("applied").count(), 1, "task {number}");
    }
    req.ok("verify --git");
}

#[apply(test!)]
fn eight_tasks_land_through_a_conflict_a_clash_a_failed_check_a_failed_review_and_a_limit() {
    let world = World::new();
    let (req, line) = prepare(&world, 3600);
    let night = run(&req, line, 0);
    assert_all_landed_once(&req);
    assert!(!night.stderr.contains("has stopped"), "{}", night.stderr);

    let sent_back = |tasks: [u64; 2], cause| {
        tasks.map(|task| night.steps_of(task)).concat().matches(cause).count()
    };
    assert_eq!(
        (sent_back([2, 3], "sent_back:conflict"), sent_back([4, 5], "sent_back:check_failed")),
        (1, 1)
    );
    assert_has(night.steps_of(6), "sent_back:check_failed claimed");
    assert_has(night.steps_of(7), "review_failed");
    assert!(night.steps_of(8).starts_with("claimed deferred:vendor_limit claimed delivered"));

    let (report, tasks) = (&night.report, night.report["tasks"].as_array().unwrap());
    assert_eq!(row(report, "outcome branch plan landed"), "landed main plan 8");
    assert_eq!(tasks[7]["contributors"].as_array().unwrap().len(), 2);
    let runs = report["usage"]["runs"].as_f64().unwrap();
    assert!(runs >= 24.0 && report["usage"]["cost_usd"] == runs * 0.25, "{}", report["usage"]);
    for task in tasks {
        let opinion = task["criteria"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["check"] == Value::Null)
            .unwrap();
        assert_eq!(opinion["status"], "PASS");
        assert_ne!(opinion["verdict"]["by"], task["holder"], "{task}");
    }

    let events = world.events().len();
    assert_eq!((run(&req, line, 0).steps.len(), world.events().len()), (0, events));
}
