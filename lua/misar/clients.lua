-- Requests to the user's language servers and debugger. They return at once, and report their answer later by ticket.
local M = {}

local POLL_MS = 25
-- Time for a server to be started on a buffer that has just been loaded.
local ATTACH_MS = 500
-- Servers often send their diagnostics in several goes.
local QUIET_MS = 150
-- A server that has just started answers with placeholders while it reads the project.
local STARTED_MS, LONGEST_START_MS = 500, 10000

---The user's own clients, also those that are still starting.
---@param buffer? integer
---@return vim.lsp.Client[]
function M.clients(buffer)
  local all = package.loaded["vim.lsp"] and vim.lsp.get_clients({ bufnr = buffer, _uninitialized = true }) or {}
  return vim.tbl_filter(function(client)
    return client.name ~= "misar"
  end, all)
end

---Calls `step` with the milliseconds so far, until it gives true or the time is up. Then reports the answer.
---@param op { ticket: integer, wait: integer }
---@param step fun(elapsed: number): boolean?
---@param answer? fun(): any
local function pursue(op, step, answer)
  local started = vim.uv.hrtime()
  local function poll()
    local elapsed = (vim.uv.hrtime() - started) / 1e6
    if step(elapsed) or elapsed > op.wait then
      require("misar.channel").notify({ report = "redeemed", ticket = op.ticket, answer = answer and answer() })
    else
      vim.defer_fn(poll, elapsed < POLL_MS and 2 or POLL_MS)
    end
  end
  poll()
end

---Gives a test for whether a buffer's servers are ready. Call it before the buffer is loaded.
---@return fun(buffer: integer?, elapsed: number): boolean
local function readiness()
  local warm, busy_at = {}, nil
  for _, client in ipairs(M.clients()) do
    warm[client.id] = client.initialized
  end
  return function(buffer, elapsed)
    local clients = M.clients(buffer)
    for _, client in ipairs(clients) do
      if not warm[client.id] and (not client.initialized or next(client.progress.pending)) then
        busy_at = elapsed
      end
    end
    if #clients == 0 then
      return not buffer or elapsed > ATTACH_MS
    end
    return not busy_at or elapsed - busy_at > STARTED_MS or elapsed > LONGEST_START_MS
  end
end

---Before Neovim 0.11 a client's methods take no `self`.
---@param client vim.lsp.Client
---@param name string
---@param ... any
---@return any
local function invoke(client, name, ...)
  if vim.fn.has("nvim-0.11") == 0 then
    return client[name](...)
  end
  return client[name](client, ...)
end

---@param op { ticket: integer, wait: integer, method: string, path?: string, positions?: table, params: table }
function M.lsp(op)
  local is_ready = readiness()
  local buffer = op.path and vim.fn["misar#files#load"](op.path)
  local answers, asked = {}, {}
  local function ask(client)
    local params = vim.deepcopy(op.params)
    if buffer then
      params.textDocument, params.position = { uri = vim.uri_from_bufnr(buffer) }, op.positions[client.offset_encoding]
    end
    local answer =
      { encoding = client.offset_encoding, error = client.name .. " did not answer in time", pending = true }
    answers[#answers + 1] = answer
    invoke(client, "request", op.method, params, function(failure, result)
      answer.pending, answer.error, answer.result = nil, failure and failure.message, result
    end, buffer)
  end
  pursue(op, function(elapsed)
    if not is_ready(buffer, elapsed) then
      return false
    end
    for _, client in ipairs(M.clients(buffer)) do
      if client.initialized and not asked[client.id] and invoke(client, "supports_method", op.method) then
        asked[client.id] = true
        ask(client)
      end
    end
    return not vim.iter(answers):any(function(answer)
      return answer.pending
    end)
  end, function()
    return answers
  end)
end

---@param op { ticket: integer, wait: integer, path: string }
function M.open(op)
  local is_ready = readiness()
  local buffer = vim.fn["misar#files#load"](op.path)
  pursue(op, function(elapsed)
    return is_ready(buffer, elapsed)
  end, function()
    return #M.clients(buffer) > 0
  end)
end

---@param op { ticket: integer, wait: integer, paths: string[] }
function M.await_diagnostics(op)
  local awaited, heard = {}, nil
  -- A file is loaded only for a server that already runs for its kind.
  for _, path in ipairs(#M.clients() > 0 and op.paths or {}) do
    local filetype = vim.filetype.match({ filename = path })
    local served = vim.iter(M.clients()):any(function(client)
      return vim.list_contains(vim.tbl_get(client.config, "filetypes") or {}, filetype)
    end)
    local buffer = vim.fn["misar#files#" .. (served and "load" or "loaded")](path)
    awaited[buffer] = buffer > 0 and (served or #M.clients(buffer) > 0) or nil
  end
  local listener = next(awaited)
    and vim.api.nvim_create_autocmd("DiagnosticChanged", {
      callback = function(event)
        awaited[event.buf], heard = nil, vim.uv.now()
      end,
    })
  pursue(op, function()
    return not next(awaited) and (not heard or vim.uv.now() - heard > QUIET_MS)
  end, function()
    return listener and vim.api.nvim_del_autocmd(listener)
  end)
end

---@param op { ticket: integer, wait: integer, command?: string, arguments?: table }
function M.dap(op)
  local session = package.loaded.dap and package.loaded.dap.session()
  local answer, pending = session and session.stopped_thread_id, false
  if answer and op.command then
    answer, pending = nil, true
    session:request(op.command, op.arguments, function(_, body)
      answer, pending = body, false
    end)
  end
  pursue(op, function()
    return not pending
  end, function()
    return answer
  end)
end

return M
