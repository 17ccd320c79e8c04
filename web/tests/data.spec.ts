import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, FORMULA, MARKUP, test } from "./studio";

test("recordings are added to an empty folder, and labelled", async ({ page, studio }) => {
  studio.run("simulate", "motion", "--recordings", "1", "-o", "../elsewhere");
  await studio.open("data");
  await expect(page.getByText("No recordings yet")).toBeVisible();
  await studio.screenshot("data-empty");

  const buffer = readFileSync(join(studio.folder, "../elsewhere/walk/simulated001.csv"));
  await page.getByLabel("Label for new files").fill(MARKUP);
  await page.getByLabel("Add recordings").setInputFiles([
    { name: "first.csv", mimeType: "text/csv", buffer },
    { name: "project.toml", mimeType: "text/plain", buffer },
  ]);
  await expect(page.getByRole("alert")).toContainText("project.toml is no recording");
  await expect(page.getByRole("cell", { name: MARKUP })).toBeVisible();
  expect(studio.read("labels.csv")).toBe(`file,label\nfirst.csv,${MARKUP}\n`);

  await page
    .getByLabel("Add recordings")
    .setInputFiles({ name: "first.csv", mimeType: "text/csv", buffer: Buffer.from("1") });
  await expect(page.getByRole("alert")).toContainText("first.csv is there already");
  expect(studio.read("first.csv")).toBe(`${buffer}`);
});

test("folders that are dropped on the page become classes", async ({ page, studio }) => {
  studio.run("simulate", "motion", "--recordings", "2", "-o", "../elsewhere");
  await studio.open("data");
  await expect(page.getByText("No recordings yet")).toBeVisible();
  const browser = await page.context().newCDPSession(page);
  const data = { items: [], files: [join(studio.folder, "../elsewhere/walk")], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"])
    await browser.send("Input.dispatchDragEvent", { type, x: 600, y: 400, data });
  await expect(page.getByText("Added 2 files")).toBeVisible();
  expect(studio.read("walk/simulated002.csv")).toBe(studio.read("../elsewhere/walk/simulated002.csv"));
  await expect(page.getByRole("cell", { name: "walk", exact: true }).first()).toBeVisible();
});

test("a sound is heard, and a stretch of it marked, corrected and restored", async ({ page, studio }) => {
  studio.run("simulate", "calls", "--recordings", "6", "-o", ".");
  const before = studio.run("inspect", ".");
  await page.emulateMedia({ colorScheme: "dark" });
  await studio.open("data");
  await expect(page.locator(".lanes image")).toBeVisible();
  const timeline = page.getByRole("application", { name: "Timeline" });
  const box = await timeline.boundingBox();
  await page.mouse.move(box.x + box.width / 4, box.y + 200);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width / 2, box.y + 200);
  await page.mouse.up();

  const sound = page.waitForResponse(/api\/sound/);
  await timeline.press("Space");
  expect((await sound).headers()["content-type"]).toBe("audio/wav");
  await expect(page.getByRole("button", { name: "Stop" })).toBeVisible();
  await expect(page.getByRole("button", { name: "Play" })).toBeVisible();
  await expect(page.getByRole("alert")).toHaveCount(0);

  const start = await page.getByLabel("Start (s)").inputValue();
  await page.getByLabel("Label", { exact: true }).fill(FORMULA);
  await page.keyboard.press("Enter");
  await page.getByRole("cell", { name: FORMULA }).getByRole("button").click();
  await studio.screenshot("data-sound");
  expect(studio.read("labels.csv")).toContain(`,'${FORMULA},${start},`);
  expect(studio.run("inspect", ".").classes.map((one) => one.label)).toContain(FORMULA);

  await page.getByLabel("Label", { exact: true }).fill("heron");
  await page.getByRole("button", { name: "Save label" }).click();
  await expect(page.getByRole("cell", { name: "heron" })).toBeVisible();
  for (const gone of ["heron", FORMULA]) {
    await page.getByRole("button", { name: "Undo" }).click();
    await expect(page.getByRole("cell", { name: gone })).toHaveCount(0);
  }
  expect(studio.run("inspect", ".").classes).toEqual(before.classes);
});

test("the keyboard moves among recordings and along one, and the split is shown", async ({ page, studio }) => {
  studio.run("simulate", "motion", "--recordings", "30", "-o", "recordings");
  studio.write("project.toml", '[data]\npath = "recordings"\nrate = "50 Hz"\nunits = "counts"\n');
  await studio.open("data");
  await page.locator(".finder a").first().focus();
  await page.keyboard.press("ArrowDown");
  await expect(page.getByRole("heading", { name: /02\.csv/ })).toBeVisible();
  for (const key of ["+", "ArrowRight", "s"]) await page.getByRole("application").press(key);
  await expect(page.getByLabel("Start (s)")).toHaveValue("9.5");
  await studio.screenshot("data-motion");
  expect(await page.locator(".finder a").count()).toBeLessThan(50);

  await page.getByRole("link", { name: "Split and balance" }).click();
  await expect(page.getByText("Split by recording")).toBeVisible();
  await expect(page.locator(".figures li", { hasText: "Test" })).toContainText("20.0 %");
  await studio.screenshot("data-split");
  expect(existsSync(join(studio.folder, "recordings/labels.csv"))).toBe(false);
});
