// Gives each test a folder of its own, and a way to open the real studio on it.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { test as base, expect } from "@playwright/test";

export { expect };

const program = process.env.SMIDGE ?? fileURLToPath(new URL("../../build/bin/smidge", import.meta.url));

/** Text that would run if any page took it for HTML, and text that a spreadsheet would take for a formula. */
export const MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>";
export const FORMULA = "=1+1";

export const test = base.extend({
  studio: async ({ page }, use, info) => {
    const root = mkdtempSync(join(tmpdir(), "smidge-studio-"));
    const folder = join(root, "project");
    mkdirSync(folder);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => faults.push(`a script ran: ${dialog.message()}`) && dialog.dismiss());
    page.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
    page.on("request", (request) => /^https?:\/\/(?!127\.0\.0\.1)/.test(request.url()) && faults.push(request.url()));
    let server = null;
    const studio = {
      folder,
      link: "",
      read: (name) => readFileSync(join(folder, name), "utf8"),
      write(name, content) {
        mkdirSync(dirname(join(folder, name)), { recursive: true });
        writeFileSync(join(folder, name), content);
      },
      run: (...words) => JSON.parse(execFileSync(program, [...words, "--json"], { cwd: folder, stdio: "pipe" })),
      async start(...options) {
        server = spawn(program, ["studio", folder, "--json", ...options], { stdio: ["ignore", "pipe", "inherit"] });
        studio.link = JSON.parse((await once(server.stdout, "data"))[0]).url;
      },
      async open(place) {
        if (!server) await studio.start();
        await page.goto(`${studio.link}#${place}`);
      },
      screenshot: (name) => page.screenshot({ path: join(info.project.outputDir, `${name}.png`) }),
    };
    await use(studio);
    if (server?.kill()) expect(await once(server, "exit")).toEqual([0, null]);
    rmSync(root, { recursive: true });
    expect(faults).toEqual([]);
  },
});
