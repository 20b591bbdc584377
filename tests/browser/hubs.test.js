// The board of a real hub: with its own TLS, and behind nginx as the manual sets that up.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { button, region, scenario, standing } from "./scenario.js";
import { eventually, program } from "./support.js";

const CERTIFICATE =
  "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout tls.key -out tls.crt";

/** Signs in, sees a delivery arrive, finds it, reads it and sends it back. */
async function review(world, url, token) {
  world.checkouts("echo before > a");
  const page = await world.open(url, { ignoreHTTPSErrors: true });
  await page.getByLabel("paste a hub's token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByText("No tasks yet").waitFor();
  world.sh("req", "cd shop; batonlog task create --to-agent wrk --goal Reword --done Done");
  world.sh("wrk", "cd clone; echo after > a; batonlog task submit 1");
  await region(page, "Needs you").getByText("Reword").waitFor();
  await page.getByRole("searchbox").fill("rew");
  await page.locator(".card a").click();
  await region(page, "To paste")
    .getByText(`--store ${url.replace(/\/$/, "")}`)
    .first()
    .waitFor();
  await button(page, "Comment on line 1").click();
  await page.keyboard.type("Too late");
  await button(page.locator(".standing"), "Send back").click();
  await button(page, "Send it back").click();
  await standing(page, "Open");
  assert.match(world.sh("wrk", "batonlog task claim 1"), /a:1: Too late/);
}

scenario("a hub with its own TLS", async (world) => {
  world.sh("", CERTIFICATE);
  const { token } = world.json("", "token create --for req");
  const { url } = await world.start(
    "",
    "serve --listen 127.0.0.1:0 --tls-cert tls.crt --tls-key tls.key",
  ).first;
  assert.match(url, /^https:/);
  await review(world, url, token);
});

scenario("a hub behind a proxy that ends TLS, at the root and under a path", async (world) => {
  world.sh("", CERTIFICATE);
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  const { token } = world.json("", "token create --for req");
  const { url } = await world.start(
    "",
    `serve --listen 127.0.0.1:0 --allow-origin https://127.0.0.1:${port}`,
  ).first;
  const manual = readFileSync(new URL("../../docs/operating.md", import.meta.url), "utf8");
  const atRoot = /```nginx\n(.*?)```/s.exec(manual)[1].replace("http://127.0.0.1:7461", url);
  const underPath = atRoot.replace("location /", "location /baton/").replace(url, `${url}/`);
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (name) => `${name}_temp_path ${name};`,
  );
  world.write(
    "nginx.conf",
    `daemon off; master_process off; pid nginx.pid; events {} http { access_log off; ${folders.join(" ")}
    server { listen 127.0.0.1:${port} ssl; ssl_certificate tls.crt; ssl_certificate_key tls.key; ${atRoot} ${underPath} } }`,
  );
  await new Promise((closed) => probe.close(closed));
  const nginx = spawn(program("nginx"), ["-p", world.root, "-c", "nginx.conf", "-e", "stderr"], {
    stdio: ["ignore", "ignore", "inherit"],
  });
  const exit = once(nginx, "exit");
  world.endings.push(() => nginx.kill("SIGKILL") && exit);
  await eventually("nginx listens", () => existsSync(join(world.root, "nginx.pid")));
  await review(world, `https://127.0.0.1:${port}/baton/`, token);

  const page = await world.open(`https://127.0.0.1:${port}/#task=1`, { ignoreHTTPSErrors: true });
  await page.getByLabel("paste a hub's token").fill(token);
  await page.keyboard.press("Enter");
  await standing(page, "Claimed");
});
