// Runs the WebAssembly trace processor of Perfetto's web UI: node trace_processor.js FOLDER.
// Requests come on stdin and replies go to stdout, both as Perfetto's TraceProcessorRpcStream.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const folder = process.argv[2];

// The engine expects to be a browser's worker, so this gives it the little that it uses of one.
globalThis.self = globalThis;
globalThis.location = { href: folder + "/" };
globalThis.importScripts = () => {};
globalThis.XMLHttpRequest = class {
  open(method, url) { this.file = path.join(folder, path.basename(url)); }
  send() { this.response = fs.readFileSync(this.file); }
};
console.log = console.error;
vm.runInThisContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"));

const port = { postMessage: (reply) => process.stdout.write(Buffer.from(reply)) };
self.onmessage({ data: port });
// The engine finishes starting in a promise, which runs before this does.
setImmediate(() => port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) }));
