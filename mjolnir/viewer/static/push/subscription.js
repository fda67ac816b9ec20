// This browser's subscription to the pushes of the daemon or hub that served the page.
import { call, get, post } from "../lib/api.js";

const WORKER = "/ui/latest/push/worker.js";
const PATH = "/push/subscriptions";

const canPush = "serviceWorker" in navigator && "PushManager" in window;

navigator.serviceWorker?.addEventListener("message", ({ data }) => location.assign(data.show));

async function current() {
  const registration = canPush && (await navigator.serviceWorker.getRegistration(WORKER));
  return registration ? registration.pushManager.getSubscription() : null;
}

/** Both ends must know of it: a browser may drop one, and so may a sign-out. */
export async function isSubscribed() {
  const endpoint = (await current())?.endpoint;
  if (!endpoint) return false;
  return (await get(PATH)).subscriptions.some((each) => each.endpoint === endpoint);
}

/** Call it straight from a click, which is the only time that a phone lets a page ask. */
export async function subscribe() {
  if (!isSecureContext) throw new Error("Notifications need HTTPS.");
  if (!canPush) throw new Error("This browser has no Web Push. On an iPhone, add the page to the Home Screen and open it there.");
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Error("Notifications are blocked in this browser's settings for the site.");
  }
  const { enabled, reason, vapid_public_key } = await get("/push/info");
  if (!enabled) throw new Error(reason);
  await navigator.serviceWorker.register(WORKER, { scope: "/" });
  const { pushManager } = await navigator.serviceWorker.ready;
  // One that was made for another key would be in the way.
  await (await pushManager.getSubscription())?.unsubscribe();
  const made = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: vapid_public_key });
  await post(PATH, made.toJSON());
}

export async function unsubscribe() {
  const subscription = await current();
  await call("DELETE", PATH, { endpoint: subscription?.endpoint });
  await subscription?.unsubscribe();
}

export async function sendTest() {
  const { deliveries } = await post("/push/test");
  if (deliveries.every((each) => each.error)) throw new Error(deliveries[0].error);
}
