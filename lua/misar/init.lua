local M = {}

---Optional: the same options can stand in `vim.g.misar`.
---@param opts? misar.Options
function M.setup(opts)
  require("misar.host").options = opts or {}
  if opts and opts.keymaps == false then
    vim.fn["misar#unmap"]()
  end
end

---Opens the chat, with the cursor in its input.
function M.open()
  require("misar.frontend").open("", {})
end

function M.toggle()
  require("misar.frontend").toggle()
end

---Sends a message or a slash command. The chat opens, and the cursor stays where it is.
---@param text string
function M.send(text)
  require("misar.frontend").send(text, {}, "")
end

---Stops the run; a second call kills the running tool.
function M.stop()
  require("misar.frontend").stop()
end

---@return misar.Status
function M.status()
  return require("misar.status").current
end

return M
