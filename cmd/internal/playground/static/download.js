// Downloads the site's large files, and shows their progress.

export const stallTimeout = 30_000; // ms without any data

const bar = document.createElement("progress"), caption = document.createElement("span"), panel = document.createElement("label");
panel.id = "load-progress";
panel.hidden = true;
panel.append(caption, bar);
document.body.append(panel);

const tasks = new Set(); // of {title, loaded, total}, in bytes

function renderProgress() {
  const [task] = tasks, formatMegabytes = bytes => (bytes / 1e6).toFixed(1);
  panel.hidden = !task;
  if (!task) return;
  caption.textContent = `Loading ${task.title}: ${formatMegabytes(task.loaded)} of ${formatMegabytes(task.total)} MB`;
  bar.value = task.loaded / task.total;
}

// fetchBlob rejects if the transfer stalls, so that the page can retry it.
export async function fetchBlob(path, { cache, onProgress } = {}) {
  const controller = new AbortController(), chunks = [];
  let timer;
  const restartTimer = () => {
    clearTimeout(timer);
    timer = setTimeout(() => controller.abort(new Error(`no data for ${stallTimeout / 1000} s`)), stallTimeout);
  };
  try {
    restartTimer();
    const response = await fetch(new URL(path, import.meta.url), { cache, signal: controller.signal });
    if (!response.ok) throw new Error(`HTTP status ${response.status}`);
    for (let reader = response.body.getReader(), chunk; (chunk = (await reader.read()).value);) {
      restartTimer();
      chunks.push(chunk);
      onProgress?.(chunk.length);
    }
    return new Blob(chunks);
  } catch (cause) {
    throw new Error(`cannot download ${path.split("?")[0]}: ${cause.message}`, { cause });
  } finally {
    clearTimeout(timer);
  }
}

// loadAssets resolves to the result of decode(blob, name) for each of the manifest's assets.
export async function loadAssets(title, assets, decode) {
  const task = { title, loaded: 0, total: assets.reduce((sum, { size }) => sum + size, 0) };
  const onProgress = byteCount => {
    task.loaded += byteCount;
    renderProgress();
  };
  tasks.add(task);
  renderProgress();
  try {
    return await Promise.all(assets.map(async ({ name, size, version }) => {
      const blob = await fetchBlob(`${name}?v=${version}`, { onProgress });
      if (blob.size !== size) throw new Error(`${name} has ${blob.size} bytes, expected ${size}; if the site has changed, reload the page`);
      return decode(blob, name);
    }));
  } finally {
    tasks.delete(task);
    renderProgress();
  }
}
