import "leaflet/dist/leaflet.css";
import "../report/base.css";
import "./studio.css";
import { type JSX, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useAnswer, useStamp } from "./api";
import { BuildPage } from "./BuildPage";
import { BenchPage } from "./bench/BenchPage";
import { Button, Problem, Tabs } from "./controls";
import { DataPage } from "./data/DataPage";
import { FleetPage } from "./fleet/FleetPage";
import { linkTo, type PageProps, usePlace } from "./place";
import { SearchPage } from "./SearchPage";
import { resultsStamp } from "./TaskProgress";

const PAGES: [string, (props: PageProps) => JSX.Element][] = [
  ["Data", DataPage],
  ["Build", BuildPage],
  ["Search", SearchPage],
  ["Bench", BenchPage],
  ["Fleet", FleetPage],
];

function ThemeButton(): JSX.Element {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const [theme, setTheme] = useState(localStorage.getItem("theme") ?? usual);
  useEffect(() => {
    document.documentElement.style.colorScheme = theme;
  }, [theme]);
  const other = theme === "dark" ? "light" : "dark";
  const change = (): void => {
    localStorage.setItem("theme", other);
    setTheme(other);
  };
  return <Button onClick={change}>{theme === "dark" ? "Light" : "Dark"} theme</Button>;
}

function Studio(): JSX.Element {
  const [name, choices] = usePlace();
  const [isRunning, setRunning] = useState(false);
  const [taskStamp, refreshTask] = useStamp(isRunning ? 200 : 3000);
  const { value: task, error } = useAnswer("task", {}, taskStamp);
  useEffect(() => setRunning(task?.state === "running"), [task]);
  const workspace = useAnswer("workspace", task ? {} : null, [name, task && resultsStamp(task)]);
  const current = Math.max(
    PAGES.findIndex(([own]) => own.toLowerCase() === name),
    0,
  );
  const [title, Page] = PAGES[current] ?? ["Data", DataPage];
  useEffect(() => {
    document.title = `${title}: Smidge studio`;
  }, [title]);
  return (
    <>
      <header>
        <b class="brand">smidge</b>
        <Tabs tabs={PAGES.map(([own]) => [own, linkTo(own.toLowerCase())])} current={current} />
        <span class="grows" />
        {isRunning && <a href={linkTo(task?.kind.split(" ")[0] ?? "")}>A {task?.kind} is running</a>}
        <span class="folder">{workspace.value?.folder}</span>
        <ThemeButton />
      </header>
      <main class="stack">
        <Problem error={error ?? workspace.error} />
        {task && workspace.value && (
          <Page choices={choices} workspace={workspace.value} task={task} refreshTask={refreshTask} />
        )}
      </main>
    </>
  );
}

render(<Studio />, document.body.appendChild(document.createElement("div")));
