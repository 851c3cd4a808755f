-- The msgpack-RPC line to the host, and the host's one way in.
local util = require("misar.util")

local M = {}

local MOST_STDERR_BYTES = 2000

---@type integer?
local channel

---@param argv string[]
---@param on_exit fun(stderr: string)
---@return boolean started
function M.start(argv, on_exit)
  local stderr = ""
  local ok, job = pcall(vim.fn.jobstart, argv, {
    rpc = true,
    on_stderr = function(_, lines)
      stderr = (stderr .. table.concat(lines, "\n")):sub(1, MOST_STDERR_BYTES)
    end,
    on_exit = function()
      channel = nil
      if vim.v.exiting == vim.NIL then
        on_exit(stderr)
      end
    end,
  })
  channel = ok and job > 0 and job or nil
  require("misar.diagnostics").listen()
  return M.is_open()
end

---@return boolean
function M.is_open()
  return channel ~= nil
end

---Dropped if no host runs.
---@param message table
---@return boolean sent
function M.notify(message)
  return channel ~= nil and (pcall(vim.rpcnotify, channel, "input", message))
end

---Waits for the answer, which the host gives within a fixed short time.
---@param message table
---@return any
function M.request(message)
  local ok, answer = pcall(vim.rpcrequest, channel, "input", message)
  return ok and answer
end

---@param batch (misar.wire.Op|misar.wire.EditorRequest)[]
---@return { done: integer, result?: any, error?: string }
function M.run(batch)
  local result
  for index, op in ipairs(batch) do
    local ok
    ok, result = pcall(require("misar.ops")[op.op] or require("misar.requests")[op.op], op)
    if not ok then
      return { done = index - 1, error = util.reason(result) }
    end
  end
  return { done = #batch, result = result }
end

return M
