local M = {}

---Optional: the same options can stand in `vim.g.misar`.
---@param opts? misar.Options
function M.setup(opts)
  vim.g.misar_setup = opts
  if opts and opts.keymaps == false then
    require("misar.keys").remove_defaults()
  end
end

---Opens the chat, with the cursor in its input.
function M.open()
  require("misar.chat").open("")
end

function M.toggle()
  require("misar.chat").toggle()
end

---Sends a message or a slash command. The chat opens, and the cursor stays where it is.
---@param text string
function M.send(text)
  require("misar.chat").send(text)
end

---Stops the run; a second call kills the running tool.
function M.stop()
  require("misar.channel").notify({ type = "stop" })
end

---@class misar.Status
---@field state "idle"|"running"|"waiting"
---@field mode string
---@field model string
---@field tokens integer # the size of the last request and its reply
---@field cached integer # the chat's tokens that came from the provider's cache
---@field cost? number # US dollars; nil while the price is unknown
---@field running integer # how many chats are running
---@field waiting integer # how many chats are asking
---@field unreviewed integer # how many files have changes that wait for :MisarReview
---@field chat string # the current chat's id; empty while there is none

---Cached, so it costs no RPC.
---@return misar.Status
function M.status()
  return vim.deepcopy(require("misar.status").current)
end

return M
