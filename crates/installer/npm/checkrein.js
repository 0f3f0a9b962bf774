#!/usr/bin/env node
// Starts the checkrein command from the package that npm chose for this platform.
// Hooks never start this way: `checkrein install` copies their binaries out of npm's folders.
"use strict";

const { spawnSync } = require("node:child_process");

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

/** @returns {string} The path of the command's binary. */
function findCommand() {
  const platform = `${process.platform}-${process.arch}`;
  try {
    return require.resolve(`@checkrein/${platform}`);
  } catch {
    return fail(
      `checkrein's binaries for ${platform} are not installed.\n` +
        "hint: they are an optional dependency, so leave out --omit=optional. " +
        "On a platform that has none, build from a clone with scripts/install",
    );
  }
}

const { error, signal, status } = spawnSync(findCommand(), process.argv.slice(2), { stdio: "inherit" });
if (error) {
  fail(`checkrein does not start: ${error.message}`);
}
if (signal) {
  process.kill(process.pid, signal);
}
process.exit(status ?? 1);
