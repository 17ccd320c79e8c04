import "./base.css";
import { render } from "preact";
import type { Content } from "./content";
import { Report } from "./Report";

const content: Content = JSON.parse(document.getElementById("content")?.textContent ?? "");
document.title = `${content.title}: Smidge report`;
render(
  <main class="stack report">
    <h1>{content.title}</h1>
    <Report content={content} />
  </main>,
  document.body.appendChild(document.createElement("div")),
);
