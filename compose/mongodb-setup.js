// Runs on every `up`, and changes nothing after the first.

// Change streams need a replica set, even of one member.
if (!db.hello().setName) {
  rs.initiate({ _id: "rs0", members: [{ _id: 0, host: "mongodb:27017" }] });
}
for (let attempt = 0; !db.hello().isWritablePrimary; attempt++) {
  if (attempt === 300) {
    throw new Error("MongoDB elected no primary within a minute. See the log of the mongodb service.");
  }
  sleep(200);
}

const shop = db.getSiblingDB("app_db");
if (shop.getCollectionNames().length === 0) {
  shop.createCollection("orders", { changeStreamPreAndPostImages: { enabled: true } });
  shop.orders.insertOne({
    status: "paid",
    placed_at: new Date(),
    address: { city: "Ghent" },
    items: [{ sku: "flour-25kg", quantity: 2, price: 18.5 }],
  });
}
