// Talking to the server. Every address is relative, so it starts with the secret.

export const cropAddress = (sighting) => `crops/${sighting.id}`;
export const frameAddress = (sighting) => `frames/${sighting.id}`;
export const photoAddress = (photoId) => `photos/${photoId}`;

/** A query string of the parameters that have a value. */
export function queryOf(parameters) {
  const stated = Object.entries(parameters).filter(([, value]) => value);
  return stated.length ? `?${new URLSearchParams(stated)}` : "";
}

export function get(route, parameters = {}) {
  return request(`api/${route}${queryOf(parameters)}`);
}

export function post(route, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return request(`api/${route}`, { method: "POST", headers, body: JSON.stringify(body) });
}

/** How a verdict names sightings. The server refuses it if anyone has ruled on them since this version. */
export function asShown(sightings) {
  return { versions: Object.fromEntries(sightings.map(({ id, version }) => [id, version])) };
}

async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The server does not answer. Start edge-reid review again, and open the address that it prints.");
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { similar: answer.similar });
  return answer;
}
