// The monitor API's WebSocket.

/** Resolves to the close code. `opened` is given the function that sends, and may be async. */
export function listen(signal, opened, heard) {
  const scheme = location.protocol.replace("http", "ws");
  const socket = new WebSocket(`${scheme}//${location.host}/api/v1/sessions/stream`);
  signal.addEventListener("abort", () => socket.close());
  // Messages wait for `opened`, so that what it fetches never overwrites them.
  let ready;
  socket.onopen = () => {
    ready = Promise.resolve(opened((frame) => socket.send(JSON.stringify(frame))));
    ready.catch(() => socket.close());
  };
  socket.onmessage = ({ data }) => ready.then(() => heard(JSON.parse(data)), () => {});
  return new Promise((resolve) => (socket.onclose = ({ code }) => resolve(code)));
}
