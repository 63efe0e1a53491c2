// Prints, as JSON, the errors that Khronos's validator finds in each of the GLB files that it is given.
const fs = require("fs");
const validator = require("gltf-validator");

async function errors(path) {
  const report = await validator.validateBytes(new Uint8Array(fs.readFileSync(path)));
  return report.issues.messages.filter((issue) => issue.severity === 0).map((e) => `${e.pointer}: ${e.message}`);
}

Promise.all(process.argv.slice(2).map(errors)).then((found) => console.log(JSON.stringify(found)));
