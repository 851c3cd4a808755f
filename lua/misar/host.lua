-- Finds the host, starts it, and keeps its options up to date.
local channel = require("misar.channel")
local directory = require("misar.directory")
local status = require("misar.status")
local tables = require("misar.tables")
local util = require("misar.util")

local fn = vim.fn
local words = tables.host

local M = {
  remedy = words.remedy:format(tables.folder),
  is_being_built = false,
  ---What the `misar` binary asked for, if it opened this editor.
  launch = { host = "", arguments = "{}" },
}

local loaded_at = os.time()
local has_tried_quietly = false
---What the running host has been told: the options, that a command is in use, and to make way for a new one.
---@type { reported?: string, is_used?: boolean, is_replaced?: boolean }
local told = {}

---One of the editor's own options, in either spelling.
---@param name string
---@return any
function M.option(name)
  local snake_case = name:gsub("%u", "_%0"):lower()
  for _, variable in ipairs({ "misar_setup", "misar" }) do
    local options = vim.g[variable]
    for _, spelling in ipairs(type(options) == "table" and { name, snake_case } or {}) do
      if options[spelling] ~= nil then
        return options[spelling]
      end
    end
  end
end

---The weaker first. They are encoded where they lie, since Lua would take a Vim script function for null.
---@return string
function M.encoded_options()
  return vim.api.nvim_eval("json_encode([get(g:, 'misar', {}), get(g:, 'misar_setup', {})])")
end

---@return string? path
---@return string? problem
function M.find()
  local chosen = M.option("hostPath")
  if chosen and util.is_on(chosen) then
    chosen = tostring(chosen)
    local path = chosen:find("/") and fn.fnamemodify(chosen, ":p") or chosen
    if fn.executable(path) == 1 then
      return path
    end
    return nil, words.not_a_program:format(chosen, M.remedy)
  end
  for _, path in ipairs({ M.launch.host, tables.folder .. words.built_path, "misar" }) do
    if fn.executable(path) == 1 then
      return path
    end
  end
  return nil, M.is_being_built and words.being_built or words.not_found:format(M.remedy)
end

---@param problem string
local function complain(problem)
  require("misar.transcript").append({ "", words.in_chat:format((problem:gsub("%c", " "))) })
  util.echo(words.as_message:format(problem), "error")
end

---@param stderr string
local function on_exit(stderr)
  if not told.is_used then
    return
  elseif told.is_replaced then
    return status.host_gone(require("misar.input").restore)
  end
  pcall(require("misar.review").close)
  require("misar.places").show_pause(nil)
  require("misar.answers").set_question({}, "")
  require("misar.panel").set_elsewhere("")
  require("misar.panel").set_bar(words.stopped_bar)
  status.host_gone(require("misar.input").restore)
  complain(
    status.chat ~= "" and words.stopped or words.did_not_start:format(vim.trim(stderr):match("[^\n]*"), M.remedy)
  )
end

---Starts the host unless it runs, and brings its options up to date.
---@return string? problem
local function connect()
  if not channel.is_open() then
    local path, problem = M.find()
    if not path then
      return problem
    elseif not channel.start({ path, "host", "nvim", tables.version }, on_exit) then
      return words.cannot_run:format(path, M.remedy)
    end
    told = {}
    channel.notify({
      type = "hello",
      launch = M.launch.arguments,
      plugin = tables.folder,
      chat = status.chat,
      directory = directory.take(),
    })
  end
  local ok, options = pcall(M.encoded_options)
  if not ok then
    return words.bad_options
  elseif options ~= told.reported then
    told.reported = options
    channel.notify({ report = "options", options = options })
  end
end

---Starts the host for a command, and tells it where the user is.
---@param chatless? boolean # the command needs no chat
---@return boolean started
function M.start(chatless)
  local problem = connect()
  if problem then
    complain(problem)
    return false
  end
  told.is_used = true
  local in_chat = vim.w.misar_buffer ~= nil
  channel.notify({ type = "used", directory = directory.take(), in_chat = in_chat, opens = not chatless })
  return true
end

---Starts it for completions: with no chat, only once, and without a word if it cannot.
---@return boolean started
function M.start_quietly()
  local may_start = channel.is_open() or not has_tried_quietly
  has_tried_quietly = true
  if not may_start or connect() then
    return false
  end
  directory.report()
  return true
end

---Goes over to a host that has just been built.
---@return boolean renewed # false if the old one is at work, or this editor runs an older shim
function M.renew()
  for _, glob in ipairs(tables.install.shim_files) do
    for _, file in ipairs(fn.glob(fn.fnameescape(tables.folder) .. glob, true, true)) do
      if fn.getftime(file) > loaded_at then
        return false
      end
    end
  end
  has_tried_quietly = false
  if channel.is_open() then
    told.is_replaced = status.current.state == "idle" and channel.notify({ type = "quit" })
    return told.is_replaced
  end
  return not require("misar.panel").is_visible() or M.start()
end

---@param text string
---@param focus? misar.Focus
---@param chatless? boolean
---@return boolean sent
function M.submit(text, focus, chatless)
  local sent = M.start(chatless)
    and channel.notify({ type = "submit", text = text, focus = focus, picked = require("misar.menu").take_picks() })
  if sent then
    status.count_submission(text)
  end
  return sent
end

vim.api.nvim_create_autocmd({ "BufWritePre", "FileWritePre", "BufWritePost", "FileWritePost" }, {
  group = vim.api.nvim_create_augroup("misar.host", {}),
  callback = function(event)
    if channel.is_open() then
      local stage = vim.endswith(event.event, "Pre") and "begun" or "done"
      channel.notify({ type = "saving", stage = stage, path = event.match })
    end
  end,
})

return M
