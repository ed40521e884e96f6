// Requests to the daemon. This file's own address has the token, so relative ones do too.

const parameters = new URLSearchParams(location.search);
export const graphName = parameters.get('graph') ?? '';
/** The graph that it is compared with, if the page shows a diff. */
export const beforeName = parameters.get('before') ?? '';

/** Empty values are left out, and a list repeats its name. */
export function toQuery(values) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    for (const each of [value].flat().filter(Boolean)) query.append(name, each);
  }
  return query;
}

export const urlOf = (question, values) =>
    new URL(`api/${question}?${toQuery({graph: graphName, ...values})}`, import.meta.url).href;

/** A refusal is an answer too: `{refusal}`. Throws if this is not, or no longer, our daemon. */
export async function ask(url, signal) {
  const response = await fetch(url, {signal});
  if (response.ok) return response.json();
  if (response.status === 403) throw new Error('the token is out of date');
  const isJson = response.headers.get('Content-Type') === 'application/json';
  return {refusal: isJson ? (await response.json()).message : await response.text()};
}

/** The address of this page for another graph. */
export function pageOf(graph) {
  return `/?${toQuery({graph, token: new URL(import.meta.url).pathname.split('/')[1]})}`;
}
