// Takes files and folders that are dropped on the page, or chosen.
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { counted } from "../../charts/format";
import { get, post, upload, useAction } from "../api";
import { Input, Problem } from "../controls";

type Named = [string, File];

async function filesBelow(entry: FileSystemEntry): Promise<Named[]> {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    return [[entry.fullPath.slice(1), file]];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: Named[][] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return found.flat();
    for (const inner of batch) found.push(await filesBelow(inner));
  }
}

async function droppedFiles({ items }: DataTransfer): Promise<Named[]> {
  const each = Array.from(items, (item): Named[] | Promise<Named[]> => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry ? filesBelow(entry) : file ? [[file.name, file]] : [];
  });
  return (await Promise.all(each)).flat();
}

export function Upload({ listed, onDone }: { listed: boolean; onDone: () => void }): JSX.Element {
  const [label, setLabel] = useState("");
  const [status, setStatus] = useState("");
  const [isOver, setOver] = useState(false);
  const action = useAction();

  // Without a list, a folder's name is its files' label already.
  const labelAll = async (added: Set<string>): Promise<void> => {
    if (!listed && !label.trim()) return;
    const changes = [];
    for (const { file, labels } of (await get("recordings")).recordings) {
      const own = label.trim() || file.split("/").at(-2);
      if (!added.has(file) || !own || labels.includes(own)) continue;
      const before =
        labels.length > 0
          ? (await get("recording", { file })).labels.find((one) => one.start === undefined)
          : undefined;
      if (before || labels.length === 0) changes.push({ file, before, after: { ...before, label: own } });
    }
    if (changes.length > 0) await post("labels", { changes });
  };
  const take = async (files: Named[]): Promise<void> => {
    const added = new Set<string>();
    const refusals: string[] = [];
    for (const [name, file] of files) {
      setStatus(`Copying ${added.size + refusals.length + 1} of ${files.length}`);
      await upload(name, file).then(
        () => added.add(name),
        (error: Error) => refusals.push(error.message.includes(name) ? error.message : `${name}: ${error.message}`),
      );
    }
    await labelAll(added).finally(onDone);
    setStatus(`Added ${counted(added.size, "file")}`);
    if (refusals.length > 0)
      throw new Error([`Left out ${counted(refusals.length, "file")}:`, ...refusals.slice(0, 5)].join("\n"));
  };

  useEffect(() => {
    const follow = (event: DragEvent): void => {
      const transfer = event.dataTransfer;
      if (!transfer?.types.includes("Files")) return;
      event.preventDefault();
      setOver(event.type === "dragover");
      if (event.type === "drop") action.run(() => droppedFiles(transfer).then(take));
    };
    const listening = new AbortController();
    for (const kind of ["dragover", "dragleave", "drop"] as const) addEventListener(kind, follow, listening);
    return () => listening.abort();
  });
  const choose = (input: HTMLInputElement): void => {
    const files = Array.from(input.files ?? [], (file): Named => [file.name, file]);
    input.value = "";
    action.run(() => take(files));
  };
  return (
    <>
      <label class={isOver ? "drop over" : "drop"}>
        <input type="file" multiple aria-label="Add recordings" onChange={(event) => choose(event.currentTarget)} />
        <b>Drop or choose recordings</b>
        <span role="status">{status || "Files, or a folder for each class"}</span>
      </label>
      <Input
        label="Label for new files"
        placeholder="their folder's name"
        list="labels"
        value={label}
        onChange={setLabel}
      />
      <Problem error={action.error} />
    </>
  );
}
