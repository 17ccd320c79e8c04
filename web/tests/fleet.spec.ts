import { expect, test } from "./studio";

test("a simulated fleet is mapped, a twin opened, and a model rolled back", async ({ page, studio }) => {
  await studio.open("fleet");
  await expect(page.getByText("No fleet in this folder")).toBeVisible();
  const { status } = studio.run("fleet", "simulate", "--loss", "0", "-o", "fleet");
  await page.reload();
  await expect(page.locator(".pin")).toHaveCount(21);
  await expect(page.getByText("9 of 9 updated")).toBeVisible();
  await expect(page.locator("figure rect").first()).toBeVisible();
  const counts = await page.locator("figure rect title").allTextContents();
  expect(counts.reduce((sum, text) => sum + Number(text.split(" ").at(-1)), 0)).toBe(status.detections);
  await studio.screenshot("fleet");

  await page.getByLabel("Map of").selectOption("Readings: now");
  await expect(page.locator(".pin")).toHaveCount(12);
  const colours = () => page.locator(".pin").evaluateAll((pins) => pins.map((pin) => pin.getAttribute("fill")));
  const now = await colours();
  await page.getByLabel("Map of").selectOption("Readings: forecast 1");
  await expect.poll(colours).not.toEqual(now);
  await page.getByRole("button", { name: "Dark theme" }).click();
  await studio.screenshot("fleet-pollution");
  await page.locator(".pin").last().click();
  await expect(page.getByRole("heading", { name: "street-12" })).toBeVisible();
  await expect(page.locator("path.line").first()).toBeAttached();
  await studio.screenshot("fleet-twin");

  await page.getByRole("link", { name: "The whole fleet" }).click();
  await page.getByLabel("Model to send").selectOption("Roll back to the one before");
  await page.getByRole("button", { name: "Work out the cost" }).click();
  await expect(page.getByText(/on the air, and at least/)).toBeVisible();
  const waiting = () => studio.run("fleet", "status").nodes.filter((node) => node.state === "waiting").length;
  expect(waiting()).toBe(0);
  await page.getByRole("button", { name: "Sign and queue" }).click();
  await expect(page.getByText("0 of 9 updated")).toBeVisible();
  expect(waiting()).toBe(9);
  await studio.screenshot("fleet-deploying");
});

test("one of a thousand nodes is found, and its name stays text", async ({ page, studio }) => {
  const name = "<img src=x onerror=alert(1)>";
  studio.run("fleet", "add", ...Array.from({ length: 999 }, (_, i) => `node-${i}`), "--at", "37,-6");
  studio.run("fleet", "add", name, "--at", "38,-7");
  await studio.open("fleet");
  await expect(page.locator(".pin")).toHaveCount(1000);
  await page.locator(".pin").first().hover();
  await expect(page.locator(".leaflet-tooltip")).toHaveText(`${name}: never heard`);
  await page.getByLabel("Find among 1,000 nodes").fill("img");
  await page.locator(".finder a").click();
  await expect(page.getByRole("heading", { name })).toBeVisible();
});

test("the map enlarges the closest tiles that the folder has", async ({ page, studio }) => {
  studio.run("fleet", "add", "pond", "--at", "37,-6");
  studio.write("tiles/10/494/398.png", await page.screenshot({ clip: { x: 0, y: 0, width: 256, height: 256 } }));
  await studio.open("fleet");
  await expect(page.locator(".leaflet-tile-loaded")).toHaveCount(1);
});
