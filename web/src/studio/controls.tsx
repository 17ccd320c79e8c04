// Small parts that every page uses.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Workspace } from "./answers";

export function Problem({ error }: { error?: string }): JSX.Element | null {
  return error ? (
    <p class="problem" role="alert">
      {error}
    </p>
  ) : null;
}

export function Notes({ notes }: { notes: string[] }): JSX.Element {
  return (
    <>
      {notes.map((note) => (
        <p key={note}>Note: {note}</p>
      ))}
    </>
  );
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <section class="empty">
      <h2>{title}</h2>
      {children}
    </section>
  );
}

export function Waiting({ what }: { what: string }): JSX.Element {
  return (
    <p class="waiting" role="status">
      {what}…
    </p>
  );
}

interface FieldProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  hint?: string;
}

export function Input({
  label,
  value,
  onChange,
  hint,
  placeholder,
  list,
}: FieldProps & { placeholder?: string; list?: string }): JSX.Element {
  return (
    <label class="field" title={hint}>
      <span>{label}</span>
      <input
        value={value}
        placeholder={placeholder}
        list={list as string}
        spellcheck={false}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </label>
  );
}

/** A value, or a value and its name. */
export type Option = string | [string, string];

export function Select({ label, value, onChange, hint, options }: FieldProps & { options: Option[] }): JSX.Element {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  if (!pairs.some(([own]) => own === value)) pairs.push([value, value]);
  return (
    <label class="field" title={hint}>
      <span>{label}</span>
      <select value={value} aria-label={label} onChange={(event) => onChange(event.currentTarget.value)}>
        {pairs.map(([own, name]) => (
          <option key={own} value={own}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Slider({
  label,
  unit,
  value,
  onChange,
  ...range
}: {
  label: string;
  unit: string;
  value: number;
  min: number;
  max: number;
  onChange: (value: number) => void;
}): JSX.Element {
  return (
    <label class="field">
      <span>
        {label}: <b>{`${value}${unit}`}</b>
      </span>
      <input
        type="range"
        aria-label={label}
        value={value}
        {...range}
        onInput={(event) => onChange(event.currentTarget.valueAsNumber)}
      />
    </label>
  );
}

export function Button({
  primary,
  ...rest
}: {
  primary?: boolean;
  disabled?: boolean;
  title?: string;
  "aria-label"?: string;
  onClick: () => void;
  children: ComponentChildren;
}): JSX.Element {
  return <button type="button" class={primary ? "button primary" : "button"} {...rest} />;
}

export function Tabs({ tabs, current }: { tabs: [string, string][]; current: number }): JSX.Element {
  return (
    <nav class="tabs">
      {tabs.map(([name, link], index) => (
        <a key={name} href={link} aria-current={index === current ? "page" : undefined}>
          {name}
        </a>
      ))}
    </nav>
  );
}

export function targetOptions({ boards, cores }: Workspace): Option[] {
  return [
    ...boards.map(({ name, core }): Option => [name, `${name} (${core})`]),
    ...cores.map((core): Option => [core, `Bare core: ${core}`]),
  ];
}

const ROW_PIXELS = 46;
const ROWS_DRAWN = 40;

export interface Entry {
  name: string;
  note: string;
  link: string;
}

/** Only the rows near the scroll position exist, so its length costs nothing. The arrow keys move along it. */
export function Finder({ entries, noun, current }: { entries: Entry[]; noun: string; current?: string }): JSX.Element {
  const [filter, setFilter] = useState("");
  const [top, setTop] = useState(0);
  const wanted = filter.toLowerCase();
  const found = wanted ? entries.filter(({ name, note }) => `${name} ${note}`.toLowerCase().includes(wanted)) : entries;
  const first = Math.max(Math.min(top - 5, found.length - ROWS_DRAWN), 0);
  const step = (event: KeyboardEvent): void => {
    const row = (event.target as Element).closest("li");
    const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key]?.querySelector(
      "a",
    );
    if (!next) return;
    event.preventDefault();
    next.focus();
    next.click();
  };
  return (
    <>
      <Input label={`Find among ${entries.length.toLocaleString("en")} ${noun}`} value={filter} onChange={setFilter} />
      <div class="finder" onScroll={(event) => setTop(Math.floor(event.currentTarget.scrollTop / ROW_PIXELS))}>
        <ul
          style={{ height: `${found.length * ROW_PIXELS}px`, paddingTop: `${first * ROW_PIXELS}px` }}
          onKeyDown={step}
        >
          {found.slice(first, first + ROWS_DRAWN).map(({ name, note, link }) => (
            <li key={name} style={{ height: `${ROW_PIXELS}px` }}>
              <a href={link} title={name} aria-current={name === current ? "true" : undefined}>
                <b>{name}</b>
                <span>{note}</span>
              </a>
            </li>
          ))}
        </ul>
        {found.length === 0 && <p>Nothing matches.</p>}
      </div>
    </>
  );
}
