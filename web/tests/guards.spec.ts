import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test } from "./studio";

/** Without a browser, which would not let a test choose these headers. */
function ask(studio, route, query = {}, { body, token, ...options } = {}) {
  const address = new URL(studio.link);
  address.pathname = route ? `/api/${route}` : "/";
  if (token !== undefined) address.searchParams.set("token", token);
  if (options.method !== "POST") address.searchParams.set("with", JSON.stringify(query));
  return new Promise((resolve, reject) => {
    request(address, options, async (response) =>
      resolve(`${response.statusCode} ${Buffer.concat(await response.toArray())}`),
    )
      .on("error", reject)
      .end(options.method === "POST" ? JSON.stringify(query) : body);
  });
}

test("only the holder of the link is answered", async ({ studio }) => {
  await studio.start();
  const { port, hostname } = new URL(studio.link);
  expect(hostname).toBe("127.0.0.1");
  for (const route of ["", "workspace"]) {
    expect(await ask(studio, route)).toMatch(/^200/);
    expect(await ask(studio, route, {}, { token: "" })).toMatch(/^401.*open the link/);
    expect(await ask(studio, route, {}, { token: "0".repeat(32) })).toMatch(/^401/);
    expect(await ask(studio, route, {}, { headers: { Host: `other.example:${port}` } })).toMatch(/^403/);
    expect(await ask(studio, route, {}, { headers: { Origin: "http://other.example" } })).toMatch(/^403/);
  }
  expect(() => studio.run("studio", "--port", port)).toThrow(/choose another --port/);
});

test("no name, link, list or project file leads out of the folder", async ({ studio }) => {
  studio.run("simulate", "motion", "--recordings", "4", "-o", "../outside");
  await studio.start();
  const outside = join(studio.folder, "../outside");
  for (const file of ["../outside/walk/simulated001.csv", join(outside, "walk/simulated001.csv")]) {
    expect(await ask(studio, "recording", { file })).toMatch(/^400.*no name of a file in the studio's folder/);
    expect(await ask(studio, "upload", { file }, { method: "PUT", body: "1" })).toMatch(/^400/);
  }
  symlinkSync(outside, join(studio.folder, ".linked"));
  symlinkSync(join(outside, "walk/simulated001.csv"), join(studio.folder, ".linked.csv"));
  for (const file of [".linked/walk/simulated001.csv", ".linked.csv"]) {
    for (const route of ["recording", "page"])
      expect(await ask(studio, route, { file })).toMatch(/^400.*leads outside/);
  }
  expect(await ask(studio, "fleet", { fleet: ".linked" })).toMatch(/^400/);

  studio.write("labels.csv", "file,label\n../outside/walk/simulated001.csv,a\n../outside/walk/simulated002.csv,b\n");
  expect(await ask(studio, "split")).toMatch(/^400.*leads outside/);
  await ask(studio, "project", { values: { "data.path": "../outside" } }, { method: "POST" });
  expect(await ask(studio, "recordings")).toMatch(/^400.*leads outside/);
  expect(await ask(studio, "upload", { file: "new.csv" }, { method: "PUT", body: "1" })).toMatch(/^400.*leads outside/);
  await ask(studio, "task", { kind: "build" }, { method: "POST" });
  await expect.poll(() => ask(studio, "task")).toMatch(/"failed".*leads outside/);
  expect(existsSync(join(outside, "new.csv"))).toBe(false);
});

test("an upload that is too large or is cut short leaves nothing", async ({ studio }) => {
  await studio.start();
  const put = (bytes, more) =>
    ask(studio, "upload", { file: "a.wav" }, { method: "PUT", headers: { "Content-Length": bytes }, ...more });
  expect(await put(5 * 2 ** 30)).toMatch(/^413.*the limit is 4/);
  await expect(put(1000, { body: "part", signal: AbortSignal.timeout(300) })).rejects.toThrow();
  await expect.poll(() => readdirSync(studio.folder)).toEqual([]);
});
