// While a delivery is pending, fetch the page again and swap in the parts that changed.
async function refresh(delay) {
  if (!document.querySelector("[data-pending]")) return;
  await new Promise((resolve) => setTimeout(resolve, delay));
  const response = document.hidden ? null : await fetch(location.href).catch(() => null);
  if (response?.ok) {
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    const focused = document.activeElement.id;
    for (const part of document.querySelectorAll("[data-live]")) {
      const replacement = fresh.getElementById(part.id);
      if (replacement && !replacement.isEqualNode(part)) part.replaceWith(replacement);
    }
    document.getElementById(focused)?.focus({ preventScroll: true });
  }
  refresh(Math.min(delay * 1.5, 5000));
}
refresh(300);

const secret = document.getElementById("secret");
if (secret) {
  // A reload then shows the webhook, and does not send the form a second time.
  history.replaceState(null, "", document.getElementById("done").href);
  const copy = document.getElementById("copy");
  copy.hidden = !navigator.clipboard;
  copy.addEventListener("click", async () => {
    await navigator.clipboard.writeText(secret.textContent);
    copy.textContent = "Copied";
  });
}
