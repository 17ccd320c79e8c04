import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { expect, test } from "./studio";

test("the bench runs a board on a serial port, and says when it has gone", async ({ page, studio }) => {
  studio.write("project.toml", '[data]\nsimulate = { name = "motion", recordings = 4 }\n[train]\nepochs = 2\n');
  studio.run("build", "project.toml", "-o", "out");
  studio.run("compile", "out/model.smidge", "--core", "m4", "--package", "validator", "--no-verify", "-o", ".");
  studio.write("start.c", readFileSync(new URL("../../tests/boards/start.c.in", import.meta.url)));
  execSync(
    "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -O2 -ffreestanding -fno-exceptions -nostdlib -DRESET_AT=128 " +
      "-Wl,--section-start=.vectors=0,-Ttext=0x100,-Tbss=0x20000000 model.cpp model_validator.cpp start.c -lgcc",
    { cwd: studio.folder },
  );
  const options = "-M mps2-an386 -kernel a.out -display none -monitor none -serial pty";
  const board = spawn("qemu-system-arm", options.split(" "), { cwd: studio.folder });
  try {
    const [port] = `${await once(board.stdout, "data")}`.match(/\/dev\/pts\/\d+/);
    await studio.start("--serial", port);
    await studio.open("bench");
    await page.getByLabel("Run on").selectOption(port);
    await expect(page.locator(".figures")).toContainText("Board");
    await expect(page.locator(".figures")).toContainText("Identical");
    await studio.screenshot("bench-board");
  } finally {
    board.kill();
  }
  await once(board, "exit");
  await page.getByLabel("Class").selectOption("walk");
  await expect(page.getByRole("alert")).toContainText("plug the board in");
});
