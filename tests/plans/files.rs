//! Reading plans as people and models write them.

use serde_json::{Value, json};

use crate::support::*;

only!(Sqlite, because = "these tests are about files");

const TOML: &str = r#"name = "cart"
[[task]]
name = "api"
goal = """
Add the endpoint

It lists the items."""
done = "It is tested"
to = "codex"
needs = ["Add the table, with keys"]
checks = ["npm test -- api"]
criteria = ["Errors name the field"]
reviewers = ["claude", "me"]
priority = 1

[[task]]
goal = "Add the table, with keys"
"#;
const JSON: &str = r#"{"name": "cart", "tasks": [
  // A comment, and a trailing comma.
  {"name": "api", "goal": "Add the endpoint\n\nIt lists the items.", "done": "It is tested",
   "to": ["codex"], "needs": "Add the table, with keys", "checks": ["npm test -- api"],
   "criteria": ["Errors name the field"], "reviewers": ["claude", "me"], "priority": 1},
  {"goal": "Add the table, with keys", "done": null},
]}"#;
const MARKDOWN: &str = "# The cart

> - Not a task

- [x] Choose a database
- [ ] Add the endpoint
  - name: api
  - **Done:** It is tested
  - to: `codex`

  It lists the items.
  - needs: Add the table, with keys
  - needs: Choose a database
  - check: `npm test -- api`
  - criterion: Errors name the field
  - reviewer: claude, me
  - priority: 1

```
- Not a task either
```

1. Add the table, with keys
";

fn dry_run(shell: &Shell, name: &str, content: impl AsRef<[u8]>) -> Value {
    shell.write(name, content);
    shell.json(&format!("plan {name} --dry-run --no-repo"))
}

/// What a plan's reader has understood, with nothing random in it.
fn understood(plan: &Value) -> Vec<String> {
    let task = |task: &Value| {
        let fields = row(task, "number name goal done to_agents reviewers priority tags state");
        format!(
            "{fields} {} {}",
            column(&task["criteria"], "text"),
            column(&task["criteria"], "check")
        )
    };
    plan["tasks"].as_array().unwrap().iter().map(task).collect()
}

#[apply(test!)]
fn the_three_formats_give_the_same_tasks_however_they_are_saved() {
    let world = World::new();
    let req = world.agent("req");
    // Reviewers would otherwise draw the warning of an upgrade.
    req.create("--reviewer claude --to-agent codex");
    let expected = [
        "3 api Add the endpoint\n\nIt lists the items. It is tested [\"codex\"] [\"claude\",\"me\"] 1 \
         [\"cart\"] waiting npm test -- api Errors name the field npm test -- api -",
        "2 Add the table, with keys Add the table, with keys Add the table, with keys [\"*\"] [] 0 \
         [\"cart\"] open  ",
    ];
    for (name, text) in [("cart.toml", TOML), ("cart.json", JSON), ("cart.md", MARKDOWN)] {
        let windows = text.replace('\n', "\r\n");
        let utf16 =
            format!("\u{feff}{windows}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.into(), format!("\u{feff}{windows}").into_bytes(), utf16] {
            let plan = dry_run(&req, name, bytes);
            assert_eq!(
                (understood(&plan), &plan["warnings"]),
                (expected.map(String::from).into(), &Value::Null),
                "{name}"
            );
        }
        let piped = req.run_with("plan - --name cart --dry-run --json", text.as_bytes());
        assert_eq!(understood(&piped.exits(0).json()), expected, "{name}");
    }
    assert_eq!(req.json("task list")["count"], 1);
}

#[apply(test!)]
fn markdown_is_read_as_its_writer_meant_it() {
    let world = World::new();
    let req = world.agent("req");
    for (markdown, field, expected) in [
        ("* a\n+ b\n1) c", "goal", json!(["a", "b", "c"])),
        ("- a\n-\u{a0}[\u{a0}]\u{a0}b\n\u{a0}\u{a0}- to: x", "goal", json!(["a", "b"])),
        ("- [X] a\n- [ ] b\n- [] c", "goal", json!(["b", "c"])),
        ("- [ ] a\n\n- [ ] **b**\n\n  more", "goal", json!(["a", "**b**\n\nmore"])),
        (
            "- a\n  - one\n    - two\n  - to: x\n  - three",
            "goal",
            json!(["a\n- one\n  - two\n- three"]),
        ),
        ("- a\n  ```\n  - needs: x\n  ```", "goal", json!(["a\n```\n- needs: x\n```"])),
        ("- \\*a\n- [b](c)\n- <b>d</b>", "goal", json!(["\\*a", "[b](c)", "<b>d</b>"])),
        ("---\ntags:\n- x\n---\n- a\n<!--\n- b\n-->", "goal", json!(["a"])),
        ("1. a\n  - priority: 2\n  - to: x\n2. b\n\t- priority: -1", "priority", json!([2, -1])),
        (
            "- a\n    - `to`: x\n- b\n  - **to**: y\n- c\n  - `to: z`",
            "to_agent",
            json!(["x", "y", "z"]),
        ),
        (
            "- a\n  - needs:\n    - b\n    - `c`\n- b\n  - needs: none\n- c",
            "number",
            json!([3, 1, 2]),
        ),
        ("- a\n  - needs: [b, \"c\"]\n- b\n- c", "number", json!([3, 1, 2])),
    ] {
        let plan = dry_run(&req, "p.md", markdown);
        let found: Value =
            plan["tasks"].as_array().unwrap().iter().map(|it| it[field].clone()).collect();
        assert_eq!((found, &plan["warnings"]), (expected, &Value::Null), "{markdown}");
    }
    let checks = "- a\n  - check: ls *_a_* `pwd`\n  - check:\n    ```sh\n    if x; then\n      y\n    fi\n    ```";
    let criteria = &dry_run(&req, "p.md", checks)["tasks"][0]["criteria"];
    assert_eq!(column(criteria, "check"), "ls *_a_* `pwd` if x; then\n  y\nfi");
}

#[apply(test!)]
fn what_is_nearly_a_key_draws_a_warning_and_stays_in_the_goal() {
    let world = World::new();
    let req = world.agent("req");
    for (line, advice) in [
        ("- need: b", "'needs:'"),
        ("- Depends on: b", "'needs:'"),
        ("- needs b", "'needs:'"),
        ("- checks: true", "'check:'"),
        ("- criteria: Tidy", "'criterion:'"),
        ("- reviewers: x", "'reviewer:'"),
        ("- priority = 1", "'priority:'"),
        ("check: true", "nested item"),
    ] {
        let plan = dry_run(&req, "p.md", format!("- b\n- a\n  {line}"));
        assert_has(&plan["warnings"], "p.md, line 3: ");
        assert_has(&plan["warnings"], advice);
        assert_eq!(text(&plan["tasks"][1]["goal"]), format!("a\n{line}"));
    }
    let prose = "- a\n  - Note: b\n  - see https://example.com\n  - check the logs";
    assert_eq!(dry_run(&req, "p.md", prose)["warnings"], Value::Null);
    assert_has(&dry_run(&req, "p.md", "- a\n  - criterion: npm test")["warnings"], "as a check");
}

#[apply(test!)]
fn a_mistake_gives_its_file_and_line_and_creates_nothing() {
    let world = World::new();
    let req = world.agent("req");
    let task = |goal: &str, more: &str| format!("[[task]]\ngoal = '{goal}'\n{more}\n");
    for (name, content, line, said) in [
        ("p.md", "- a\n- b\n  - needs: c\n- c\n  - needs: b".into(), 3, "'b' needs 'c' needs 'b'"),
        ("p.md", "- schema\n- b\n\n  - needs: shema".into(), 4, "Did you mean 'schema'?"),
        ("p.md", "- a\n- b\n  - name: a".into(), 2, "the same name, on line 1"),
        ("p.md", "- a\n  - priority: high".into(), 2, "not a whole number"),
        ("p.md", "- a\n  - done: x\n  - done: y".into(), 3, "given twice"),
        ("p.md", "- a\n  - check:".into(), 2, "no value"),
        ("p.md", "- a\n- needs: b".into(), 2, "Indent it"),
        ("p.md", "- a\n- [ ]\n".into(), 2, "no goal"),
        ("p.md", "# Only prose".into(), 1, "no tasks"),
        ("p.md", "- a\n- b\n  - to: x\n  - reviewer: x".into(), 2, "their own work"),
        ("p.toml", task("a", "") + &task("b", "needs = [\n'a',\n'x']"), 8, "needs 'x'"),
        ("p.toml", task("a", "") + &task("a", ""), 4, "on line 1"),
        ("p.toml", task("a", "depends_on = []"), 3, "Did you mean needs?"),
        ("p.toml", task("a", "to = true"), 3, "wrong kind"),
        ("p.toml", task("a", "done = “x”"), 3, "straight quotes"),
        ("p.toml", task("a", "") + &task("b", "checks = ['']"), 4, "AC1 is empty"),
        ("p.toml", "\n[task]\ngoal = 'a'".into(), 2, "[[task]]"),
        (
            "p.json",
            "[{\"goal\": \"a\"},\n{\"goal\": \"b\",\n\"needs\": [\"b\"]}]".into(),
            3,
            "cycle",
        ),
        ("p.json", "[{\"goal\": \"a\",\n\"goal\": \"b\"}]".into(), 2, "given twice"),
        ("p.json", "{\"task\": [\n{\"gaol\": 1}]}".into(), 2, "Did you mean goal?"),
        ("p.json", "[\n{\"goal\" \"a\"}]".into(), 2, "JSON"),
        ("p.json", "```json\n[]\n```".into(), 1, "Remove the code fence"),
        ("p.toml", "\n```toml\n[[task]]\n```".into(), 2, "Remove the code fence"),
        ("p.md", "- api\n  - needs: 表を作る".into(), 2, "Give a task's name"),
        ("p.json", "[".repeat(100_000), 1, "depth"),
    ] {
        req.write(name, &content);
        let error = req.fails(&format!("plan {name}"), 1, "invalid_input");
        assert!(text(&error["error"]).starts_with(&format!("{name}, line {line}: ")), "{error}");
        assert_has(row(&error, "error hint"), said);
    }
    assert_eq!(req.create("")["seq"], 1);
}

#[apply(test!)]
fn a_plan_has_at_most_ten_thousand_tasks() {
    let world = World::new();
    let req = world.agent("req");
    let chain =
        |count| (1..=count).map(|n| format!("- t{n}\n  - needs: t{}\n", n + 1)).collect::<String>();
    req.write("p.md", chain(10_000) + "- t10001");
    assert_has(&req.fails("plan p.md", 1, "too_large")["error"], "limit of 10000");
    req.write("p.md", chain(9999) + "- t10000\n  - needs: t1");
    assert_has(&req.fails("plan p.md", 1, "invalid_input")["error"], "9990 more");
    req.write("p.md", chain(9999) + "- t10000");
    assert_has(req.ok("plan p.md"), "10000 created");
    assert_eq!(row(&req.json("task get 10000"), "name state"), "t1 waiting");
    req.write("deep.md", "- ".repeat(50_000) + "a");
    req.ok("plan deep.md --dry-run");
    req.fails("plan /dev/zero", 1, "too_large");
}
