// The main job in Node; check_clients.py describes it.
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const ITEMS = 200;
const [address, key, collection] = process.argv.slice(2);

const includeDirs = [fileURLToPath(new URL("proto", import.meta.url))];
const definition = protoLoader.loadSync("nearbound/v1/nearbound.proto", { includeDirs, enums: String });
const { Nearbound } = grpc.loadPackageDefinition(definition).nearbound.v1;
const client = new Nearbound(address, grpc.credentials.createInsecure());
const headers = new grpc.Metadata();
headers.set("authorization", `Bearer ${key}`);

const call = (method, fields) => promisify(client[method]).call(client, { collection, ...fields }, headers);
const point = (id) => ({ id: String(id) });

await call("CreateCollection", { dimension: 3 });
const rows = [...Array(ITEMS).keys()];
await call("UpsertItems", {
  items: rows.map((i) => ({ id: String(i), vector: [i % 2, 9 * Math.sin(i * i), 9 * Math.cos(3 * i * i)] })),
});
await call("AddJudgements", {
  judgements: rows.flatMap((i) =>
    [1, 2].map((step) => ({ pair: { a: point(i), b: point((i + step) % ITEMS), similar: step === 2 } }))),
});

let job = await call("Train", { force: true });
for await (job of client.WatchJob({ collection, id: job.id }, headers));
if (job.state !== "SUCCEEDED") throw new Error(JSON.stringify(job));

const [result] = (await call("Search", { queries: [point(0)], modelToken: job.modelToken })).results;
console.log(result.modelVersion, ...result.neighbors.map((neighbor) => neighbor.id));
client.close();
