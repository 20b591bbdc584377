// A store, a board and a browser of its own for each test. The benchmark uses them too.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { chromium, firefox } from "playwright-core";

/** Far longer than anything takes, so that only a hang reaches it. */
const DEADLINE_MS = Number(process.env.BOARD_TEST_DEADLINE_MS ?? 60_000);
const BINARY = resolve(
  process.env.BATONLOG_BINARY ?? new URL("../../target/debug/batonlog", import.meta.url).pathname,
);

export const IS_FIREFOX = process.env.BOARD_TEST_BROWSER === "firefox";
/** The start of a PostgreSQL URL that ends in a schema's name. Without it, each store is a directory. */
const POSTGRES = process.env.BOARD_TEST_POSTGRES;
let worlds = 0;

export function program(...names) {
  const places = [...process.env.PATH.split(delimiter), "/usr/sbin"];
  return names.flatMap((name) => places.map((dir) => join(dir, name))).find(existsSync);
}

export function launch() {
  // This channel drives an ordinary Firefox, and not Playwright's own build. Later versions of
  // Playwright than the pinned one send it a command that Firefox 153 lacks.
  if (IS_FIREFOX)
    return firefox.launch({
      channel: "moz-firefox",
      executablePath: program("firefox", "firefox-esr"),
    });
  return chromium.launch({
    executablePath:
      process.env.CHROMIUM ?? program("chromium", "chromium-browser", "google-chrome"),
    // Playwright would turn off a limit that every user's browser has.
    ignoreDefaultArgs: ["--disable-ipc-flooding-protection"],
    args: ["--disable-gpu", "--disable-quic"],
  });
}

export class World {
  constructor(browser, store) {
    this.browser = browser;
    this.root = realpathSync(mkdtempSync(join(tmpdir(), "batonlog-")));
    this.store =
      store ?? (POSTGRES ? `${POSTGRES}_${process.pid}_${worlds++}` : join(this.root, "store"));
    this.endings = [];
    /** Uncaught errors, breaches of the content security policy, and requests to anywhere else. */
    this.faults = [];
    this.urls = [];
    mkdirSync(join(this.root, "home"));
    this.write(
      "home/.gitconfig",
      "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
    );
  }

  options(agent, env) {
    const PATH = `${dirname(BINARY)}${delimiter}${process.env.PATH}`;
    const own = {
      PATH,
      HOME: join(this.root, "home"),
      BATONLOG_STORE: this.store,
      BATONLOG_AGENT: agent,
    };
    return {
      cwd: this.root,
      env: { ...own, GIT_CONFIG_NOSYSTEM: "1", ...env },
      encoding: "utf8",
      stdio: "pipe",
    };
  }

  /** Runs a shell script as `agent`, with `env` added to its environment. */
  sh(agent, script, env) {
    return execFileSync("/bin/sh", ["-ec", script], {
      ...this.options(agent, env),
      timeout: DEADLINE_MS,
      maxBuffer: 1 << 28,
    });
  }

  json(agent, line, env) {
    return JSON.parse(this.sh(agent, `batonlog --json ${line}`, env));
  }

  write(name, content) {
    writeFileSync(join(this.root, name), content);
  }

  /** The repository `shop`, with one commit of what `setup` makes, and its `clone`. */
  checkouts(setup) {
    this.sh(
      "",
      `git init -q shop; cd shop; ${setup}\ngit add -A; git commit -qm base; git clone -q . ../clone`,
    );
  }

  /** Starts a command, and gives its first line of JSON as `first`. */
  start(agent, line, env) {
    const child = spawn(
      "/bin/sh",
      ["-c", `exec batonlog --json ${line}`],
      this.options(agent, env),
    );
    const [exit, said] = [once(child, "close"), []];
    child.stderr.on("data", (chunk) => said.push(chunk));
    const lines = createInterface(child.stdout);
    const first = Promise.race([once(lines, "line"), exit.then(() => ["null"])]).then(([line]) =>
      JSON.parse(line),
    );
    const stop = (signal = "SIGKILL") => child.kill(signal) && exit;
    this.endings.push(stop);
    return { first, stop, child, log: () => said.join("") };
  }

  /** Runs `batonlog board` as `agent`, and opens its link. `view` is the rest of the address, such as `task=1`. */
  async board(agent, { options = "", view = "", ...browsing } = {}) {
    const { link } = await this.start(agent, `board --no-open --port 0 ${options}`).first;
    return this.open(view ? `${link}&${view}` : link, browsing);
  }

  /** Opens a link in a new browser profile. */
  async open(link, browsing) {
    const permissions = ["clipboard-read", "clipboard-write"];
    const context = await this.browser.newContext({
      viewport: { width: 1360, height: 860 },
      permissions,
      ...browsing,
      // Firefox has no such permissions.
      ...(IS_FIREFOX && { permissions: [] }),
    });
    this.endings.push(() => context.close());
    context.setDefaultTimeout(DEADLINE_MS);
    context.on("weberror", (error) => this.faults.push(String(error.error().stack)));
    context.on(
      "console",
      (message) =>
        /Content.Security.Policy|Trusted/.test(message.text()) && this.faults.push(message.text()),
    );
    context.on("request", (request) => {
      this.urls.push(request.url());
      if (new URL(request.url()).origin !== new URL(link).origin) this.faults.push(request.url());
    });
    const page = await context.newPage();
    await page.goto(link);
    return page;
  }

  async end() {
    for (const ending of this.endings.reverse()) await ending();
    rmSync(this.root, { recursive: true, force: true });
  }
}

export async function eventually(what, isSo) {
  for (const deadline = Date.now() + DEADLINE_MS; !(await isSo()); ) {
    if (Date.now() > deadline) throw new Error(`never happened: ${what}`);
    await new Promise((resume) => setTimeout(resume, 20));
  }
}
