// Runs a headless browser for the Go tests: node driver.js BROWSER EXECUTABLE, where BROWSER is chrome or firefox.
// Each input line is the JSON of a Puppeteer call, such as {"method": "page.mouse.click", "args": [10, 20]}.
// Each output line has its result or error, and the errors that the page has logged since the previous line.

import { createInterface } from "node:readline";
import puppeteer from "puppeteer-core";

const [name, executablePath] = process.argv.slice(2);

// Both browsers request reduced motion, and resolve no host name, so they reach only the tests' loopback servers.
const options = {
  chrome: {
    args: [
      "--force-prefers-reduced-motion", "--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update",
      "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      ...process.getuid?.() === 0 ? ["--no-sandbox"] : [], // the sandbox does not start as root
    ],
  },
  firefox: {
    extraPrefsFirefox: {
      "ui.prefersReducedMotion": 1, "network.dns.disabled": true, "network.trr.mode": 5,
      "network.captive-portal-service.enabled": false, "network.connectivity-service.enabled": false,
    },
  },
};

await using browser = await puppeteer.launch({ browser: name, executablePath, timeout: 120_000, ...options[name] });
const page = await browser.newPage(), consoleErrors = [];
page.on("pageerror", error => consoleErrors.push(String(error)));
page.on("console", message => message.type() === "error" && consoleErrors.push(message.text()));
const receivers = { page, cdp: name === "chrome" ? await page.createCDPSession() : null };

for await (const line of createInterface({ input: process.stdin })) {
  const { method, args } = JSON.parse(line), path = method.split("."), methodName = path.pop(), response = {};
  try {
    const result = await path.reduce((object, key) => object[key], receivers)[methodName](...args ?? []);
    if (methodName === "evaluate") response.result = result;
  } catch (error) {
    response.error = String(error);
  }
  console.log(JSON.stringify({ ...response, consoleErrors: consoleErrors.splice(0) }));
}
