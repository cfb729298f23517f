// Formgrader's views, made to send what was typed as it is. The server reads and checks it.

// Formgrader waits for MathJax before it moves the focus. This page's maths needs no script.
window.MathJax = { Hub: { Startup: { signal: { Interest: (ready) => ready("End") } } } };

function send(view, text) {
  const doubt = view.$el.find(".doubt");
  const typed = { ...document.body.dataset, name: view.model.get("name"), text: String(text) };
  view.model.save({}, {
    attrs: typed,
    success: (model, reply) => {
      doubt.text(reply.doubt);
      view.render();
      if (reply.doubt) $(document).off("finished_saving"); // stay, so that it can be read
    },
    error: (model, request) => {
      view.$glyph.hide();
      doubt.text(request.responseJSON?.doubt ?? "Not saved: is coursekit mark still running?");
      $(document).off("finished_saving"); // stay on this page
    },
  });
}

// Ctrl+. fires `change` on its way out. That must not confirm a mark, or rewrite a comment.
function sendIfChanged(view, text, stored) {
  if (text.trim() === String(stored ?? "").trim()) {
    $(document).trigger("finished_saving");
  } else {
    send(view, text);
  }
}

GradeUI.prototype.save = function (event) {
  if (event.type === "click") {
    send(this, this.$score.val());
  } else {
    sendIfChanged(this, this.$score.val(), this.typed ? null : this.model.get("manual_score"));
  }
  this.typed = false;
};

// Typing the same points again does confirm a mark that waits.
GradeUI.prototype.events["input .score"] = function () {
  this.typed = this.$score.val() !== "";
};

// This page takes no extra credit, but an older gradebook may hold some until new points are typed.
const render = GradeUI.prototype.render;
GradeUI.prototype.render = function () {
  render.call(this);
  const extra = this.model.get("extra_credit");
  this.$el.find(".extra").text(extra ? `+ ${extra} extra` : "");
};

GradeUI.prototype.assignFullCredit = function () {
  send(this, this.model.get("max_score"));
  this.$score.focus();
};

GradeUI.prototype.assignNoCredit = function () {
  send(this, 0);
  this.$score.focus();
};

CommentUI.prototype.save = function () {
  sendIfChanged(this, this.$comment.val(), this.model.get("manual_comment"));
};

CommentUI.prototype.render = function () {
  this.$comment.val(this.model.get("manual_comment"));
  this.$comment.attr("placeholder", "A comment, in plain text with $maths$ if you like");
};

// A comment is saved as it is left, so ask before a reload takes one that is half typed.
window.addEventListener("beforeunload", (event) => {
  const unsaved = (view) => view.$comment.length &&
    view.$comment.val().trim() !== (view.model.get("manual_comment") ?? "").trim();
  if (formgrader.comment_uis?.some(unsaved)) event.preventDefault();
});
