#!/usr/bin/env node
// npm's `batonlog`. It runs the program from the package for this platform.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const name = `batonlog-${process.platform}-${process.arch}`;
const { version } = require(`${__dirname}/package.json`);

/** @param {string} problem */
function fail(problem) {
  console.error(`error: ${problem}`);
  console.error(
    `Install batonlog and ${name} together, both at version ${version}, and without --omit=optional. If there is no such package, use cargo install.`,
  );
  return process.exit(1);
}

function findProgram() {
  let installed;
  try {
    installed = require(`${name}/package.json`).version;
  } catch {
    return fail(`the package ${name} is not installed`);
  }
  if (installed !== version) fail(`the package ${name} is at version ${installed}`);
  return require.resolve(`${name}/bin/batonlog${process.platform === "win32" ? ".exe" : ""}`);
}

const [program, args] = [findProgram(), process.argv.slice(2)];

// Becoming the program is best: it then gets every signal once, and sees its real parent.
/** @type {{ platform: string, execve?: (file: string, args: string[], env: object) => never }} */
const { execve } = process;
if (execve && process.platform !== "win32") execve(program, [program, ...args], process.env);

const child = spawn(program, args, { stdio: "inherit" });
// A terminal sends Ctrl-C to the program too, and a second one would make it exit without clearing up.
const isAtTerminal = [0, 1, 2].some(require("node:tty").isatty);
process.on("SIGINT", () => isAtTerminal || child.kill("SIGINT"));
process.on("SIGTERM", () => child.kill("SIGTERM"));
process.on("SIGHUP", () => child.kill("SIGHUP"));
child.on("error", (cause) => {
  console.error(`error: could not run ${program}: ${cause.message}`);
  process.exit(1);
});
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
