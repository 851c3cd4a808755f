-- The msgpack-RPC line to the host, and the host's one way in.
local M = {}

---@type integer
local channel = 0

---@param argv string[]
---@return boolean started
function M.start(argv)
  local stderr = ""
  local ok, job = pcall(vim.fn.jobstart, argv, {
    rpc = true,
    on_stderr = function(_, lines)
      stderr = (stderr .. table.concat(lines, "\n")):sub(1, 2000)
    end,
    on_exit = function()
      if vim.v.exiting == vim.NIL then
        vim.fn["misar#host#exited"](stderr)
      end
    end,
  })
  channel = ok and job or 0
  require("misar.diagnostics").listen()
  return channel > 0
end

---@param message table
---@return boolean sent
function M.notify(message)
  return (pcall(vim.rpcnotify, channel, "input", message))
end

---Waits for the answer, which the host gives within a fixed short time.
---@param message table
---@return any
function M.request(message)
  local ok, answer = pcall(vim.rpcrequest, channel, "input", message)
  return ok and answer
end

---@param op { op: string, ticket?: integer }
---@return any
local function carry_out(op)
  local own = op.ticket and require("misar.clients")[op.op]
    or require("misar.buffers").ops[op.op]
    or require("misar.draw").ops[op.op]
  return (own or vim.fn["misar#ops#" .. op.op])(op)
end

---@param batch { op: string }[]
---@return { done: integer, result?: any, error?: string }
function M.run(batch)
  local result
  for index, op in ipairs(batch) do
    local ok
    ok, result = pcall(carry_out, op)
    if not ok then
      return { done = index - 1, error = tostring(result):gsub("^.-%.lua:%d+: ", ""):match("[^\n]*") }
    end
  end
  return { done = #batch, result = result }
end

return M
