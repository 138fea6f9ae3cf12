// Runs exported models in onnxruntime-web. Each line of stdin is a request, and gets a line in reply.
// Tensors are {type, dims, data}, with strings as they are and other values as bytes in base64.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const ort = createRequire(import.meta.url)("onnxruntime-web"); // Unlike `import`, it reads NODE_PATH.
ort.env.wasm.numThreads = 1;
ort.env.logLevel = "error";

const ARRAYS = {
  bool: Uint8Array, int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
  uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array,
  float16: Uint16Array, float32: Float32Array, float64: Float64Array,
};

function tensorOf({ type, dims, data }) {
  if (type === "string") return new ort.Tensor(type, data, dims);
  const bytes = new Uint8Array(Buffer.from(data, "base64"));
  return new ort.Tensor(type, new ARRAYS[type](bytes.buffer), dims);
}

function jsonOf({ type, dims, data }) {
  if (type === "string") return { type, dims, data };
  return { type, dims, data: Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString("base64") };
}

const each = (object, f) => Object.fromEntries(Object.entries(object).map(([k, v]) => [k, f(v)]));
const sessions = {};
for await (const line of createInterface({ input: process.stdin })) {
  const { model, feeds } = JSON.parse(line);
  sessions[model] ??= await ort.InferenceSession.create(readFileSync(model));
  console.log(JSON.stringify(each(await sessions[model].run(each(feeds, tensorOf)), jsonOf)));
}
