-- Where each of the host's operations goes. Modules load on first use, so that completions do not load the chat.

---@type misar.wire.OpHandlers
return {
  highlights = function(op)
    for _, link in ipairs(op.links) do
      vim.api.nvim_set_hl(0, link[1], { link = link[2], default = true })
    end
  end,
  splice = function(op)
    require("misar.transcript").splice(op)
  end,
  toggle_fold = function()
    require("misar.transcript").toggle_fold()
  end,
  bar = function(op)
    require("misar.panel").set_bar(op.text)
  end,
  question = function(op)
    require("misar.answers").set_question(op.keys, op.notice)
  end,
  elsewhere = function(op)
    require("misar.panel").set_elsewhere(op.notice)
  end,
  notify = function(op)
    if op.always or not require("misar.panel").is_visible() then
      require("misar.util").echo(op.text, op.level)
    end
  end,
  status = function(op)
    require("misar.status").update(op)
  end,
  fire = function(op)
    require("misar.status").fire(op.event, op.data)
  end,
  pick = function(op)
    require("misar.dialogs").pick(op)
  end,
  enter = function(op)
    require("misar.dialogs").enter(op)
  end,
  ask_why = function(op)
    require("misar.dialogs").ask_why(op)
  end,
  edit_command = function(op)
    require("misar.revising").command(op)
  end,
  edit_proposal = function(op)
    require("misar.revising").proposal(op)
  end,
  input = function(op)
    local input = require("misar.input")
    local put = op.keep and input.restore or input.set
    put(op.text)
  end,
  draft = function(op)
    require("misar.input").restore(op.text)
    require("misar.panel").open({ enter = true })
  end,
  menu = function(op)
    require("misar.menu").show(op)
  end,
  completions = function(op)
    require("misar.ghost").configure(op)
  end,
  suggestion = function(op)
    require("misar.ghost").show(op)
  end,
  lensing = function(op)
    require("misar.lens").configure(op)
  end,
  lenses = function(op)
    require("misar.lens").show(op)
  end,
  signing = function(op)
    require("misar.signs").configure(op)
  end,
  signs = function(op)
    require("misar.signs").place(op)
  end,
  ask_comment = function(op)
    require("misar.dialogs").ask_comment(op)
  end,
  unmap = function()
    require("misar.keys").remove_defaults()
  end,
  register = function(op)
    vim.fn.setreg('"', op.lines, "l")
    if vim.o.clipboard:find("unnamed") then
      vim.fn.setreg(vim.o.clipboard:find("unnamedplus") and "+" or "*", op.lines, "l")
    end
  end,
  jump = function(op)
    require("misar.places").jump(op)
  end,
  set_quickfix = function(op)
    require("misar.places").set_quickfix(op)
  end,
  open_quickfix = function()
    require("misar.places").open_quickfix()
  end,
  paused = function(op)
    require("misar.places").show_pause(op.at)
  end,
  review_load = function(op)
    return require("misar.review").load(op)
  end,
  review_show = function(op)
    return require("misar.review").show(op)
  end,
  review_marks = function(op)
    require("misar.canvas").mark(op)
  end,
  review_scroll = function(op)
    require("misar.review").scroll(op)
  end,
  side_by_side = function(op)
    require("misar.comparison").toggle(op)
  end,
  review_close = function()
    require("misar.review").close()
  end,
}
