import type { JSX } from "preact";
import type { Project } from "./answers";
import { post } from "./api";

export function ProjectText({
  file,
  text,
  onChange,
}: {
  file: string;
  text: string;
  onChange: (text: string) => void;
}): JSX.Element {
  return (
    <label class="field">
      <span>Text of {file}</span>
      <textarea
        rows={Math.min(text.split("\n").length + 2, 30)}
        spellcheck={false}
        value={text}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </label>
  );
}

/** It fails if the file is no longer what `project` read. */
export function saveText(file: string, project: Project, text: string): Promise<Project> {
  return post("project", { file, text, replaces: project.text });
}
