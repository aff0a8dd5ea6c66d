// Runs first, in the head. A page from a file:// address may not fetch its own file, but it may
// load it in a frame: see live.js. In that frame, this hands the new contents to the page, or
// stops the load at once if they are what the page already has.

if (window.name.startsWith("autometric-poll ")) {
  const stamp = document.querySelector("meta[name=autometric-stamp]").content;
  const reply = (news) =>
    parent.postMessage(news, location.protocol === "file:" ? "*" : location.origin);
  if (window.name === `autometric-poll ${stamp}`) {
    reply(null);
    window.stop();
  } else {
    document.documentElement.hidden = true;
    addEventListener("DOMContentLoaded", () => {
      const parts = Array.from(document.querySelectorAll("[data-part]"), (part) => [
        part.id,
        part.innerHTML,
      ]);
      reply({
        stamp,
        parts,
        title: document.title,
        data: document.getElementById("data").textContent,
      });
    });
  }
}
