-- Finds the host, starts it, and sends it messages.
local status = require("misar.status")

local M = {}

M.version = "0.1.0"

---@type table # from setup()
M.options = {}

local checkout = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h")
local fix = ("Run `cargo build --release` in %s, or set `hostPath`."):format(checkout)

---@type integer?
local channel
---@type table? # the options that the host has
local configured
---@type string? # what was sent to a host that has not yet shown that it works
local unheard

---@return table
function M.editor_options()
  local global = type(vim.g.misar) == "table" and vim.g.misar or {}
  return vim.tbl_deep_extend("force", global, M.options)
end

---@return string? path
---@return string? problem
function M.find()
  local options = M.editor_options()
  local chosen = options.hostPath or options.host_path
  if chosen then
    local path = chosen:find("/") and vim.fn.fnamemodify(chosen, ":p") or chosen
    if vim.fn.executable(path) == 1 then
      return path
    end
    return nil, ("hostPath is %s, which is not a program. %s"):format(chosen, fix)
  end
  local launcher = vim.g.misar_launch and vim.g.misar_launch.host or ""
  for _, path in ipairs({ launcher, checkout .. "/target/release/misar", "misar" }) do
    if vim.fn.executable(path) == 1 then
      return path
    end
  end
  return nil, "The misar binary was not found. " .. fix
end

---@param text string
local function complain(text)
  require("misar.transcript").append({ "", "✗ " .. text:gsub("%c", " ") })
  require("misar.message").echo("Misar: " .. text, "error")
end

---@param stderr string
local function on_exit(stderr)
  channel, configured = nil, nil
  if vim.v.exiting ~= vim.NIL then
    return
  end
  require("misar.ops").run({ { op = "review_close" }, { op = "keys", keys = {} }, { op = "bar", text = " stopped" } })
  status.host_gone()
  if unheard and not status.chat then
    require("misar.input").restore(unheard)
  end
  unheard = nil
  if status.chat then
    complain("The host has stopped. The next command starts it again, with this chat. See :MisarLog.")
  else
    complain(("The host did not start: %s. %s"):format(vim.trim(stderr):match("[^\n]*"), fix))
  end
end

---@return boolean
function M.is_running()
  return channel ~= nil
end

---Starts the host unless it runs, and brings its options up to date.
---@return boolean
function M.start()
  if not channel then
    local path, problem = M.find()
    local stderr = ""
    local ok, job = pcall(vim.fn.jobstart, { path, "host", "nvim", M.version }, {
      rpc = true,
      on_stderr = function(_, lines)
        stderr = (stderr .. table.concat(lines, "\n")):sub(1, 2000)
      end,
      on_exit = function()
        on_exit(stderr)
      end,
    })
    if not path or not ok or job <= 0 then
      complain(problem or ("%s cannot be run. %s"):format(path, fix))
      return false
    end
    channel = job
    M.notify({ type = "hello", launch = vim.g.misar_launch and vim.g.misar_launch.arguments, chat = status.chat })
  end
  local options = M.editor_options()
  if not vim.deep_equal(options, configured) then
    if not pcall(vim.json.encode, options) then
      complain("The options must be plain data: strings, numbers, booleans and tables.")
      return false
    end
    configured = vim.deepcopy(options)
    M.notify({ type = "configure", options = options })
  end
  return true
end

---Dropped if no host runs.
---@param message table
---@return boolean sent
function M.notify(message)
  unheard = message.type == "submit" and message.text or unheard
  return channel ~= nil and (pcall(vim.rpcnotify, channel, "input", message))
end

---Waits for the answer, which the host gives within a fixed short time.
---@param message table
---@return table?
function M.request(message)
  local ok, answer = pcall(vim.rpcrequest, channel, "input", message)
  return ok and type(answer) == "table" and answer or nil
end

return M
