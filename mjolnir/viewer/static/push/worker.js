// Shows what is pushed, and opens its session or the backlog when it is tapped. It caches nothing.
addEventListener("install", () => skipWaiting());

addEventListener("push", (event) => {
  const notice = event.data.json();
  event.waitUntil(
    registration.showNotification(notice.title, {
      body: notice.body,
      icon: "/ui/latest/icon.png",
      tag: `${notice.machine}/${notice.session_id}`,
      renotify: true,
      data: addressOf(notice),
    }),
  );
});

addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.data));
});

async function show(address) {
  const [open] = await clients.matchAll({ type: "window", includeUncontrolled: true });
  if (!open) return clients.openWindow(address);
  open.postMessage({ show: address });
  return open.focus();
}

function addressOf({ event, session_id, daemon_id, managed }) {
  if (!session_id) return event === "test" ? "/#/" : "/#/tasks";
  const id = encodeURIComponent(daemon_id ? `${daemon_id}:${session_id}` : session_id);
  return `/#/${managed && !daemon_id ? "session" : "watched"}/${id}`;
}
