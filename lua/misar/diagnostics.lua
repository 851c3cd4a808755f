-- Whether a language server has had its say on a buffer's present text. Some publish unasked. Others must be
-- asked, which Neovim does only for buffers that are in a window.
local M = {}

local PUBLISH = "textDocument/publishDiagnostics"
M.PULL = "textDocument/diagnostic"

---For each client, the text of each buffer that it last published about.
---@type table<integer, table<integer, string>>
local published = {}
---The clients that have published anything.
---@type table<integer, boolean>
local publishers = {}
---How often each buffer was read from disk, which does not change its version.
---@type table<integer, integer>
local reads = {}

---@param buffer integer
---@return string
local function text_of(buffer)
  return ("%d:%d"):format(vim.lsp.util.buf_versions[buffer] or 0, reads[buffer] or 0)
end

---@param client vim.lsp.Client
---@param params { uri: string, version?: integer }
local function note(client, params)
  publishers[client.id] = true
  local name = vim.uri_to_fname(params.uri)
  for buffer in pairs(client.attached_buffers) do
    if vim.api.nvim_buf_is_loaded(buffer) and vim.api.nvim_buf_get_name(buffer) == name then
      local is_stale = type(params.version) == "number" and params.version < (vim.lsp.util.buf_versions[buffer] or 0)
      published[client.id][buffer] = not is_stale and text_of(buffer) or nil
    end
  end
end

---DiagnosticChanged does not say which server has spoken, so this listens in on each.
---@param client? vim.lsp.Client
local function listen_to(client)
  if not client or published[client.id] then
    return
  end
  published[client.id] = {}
  local namespace = vim.lsp.diagnostic.get_namespace(client.id, false)
  for _, item in ipairs(vim.diagnostic.get(nil, { namespace = namespace })) do
    publishers[client.id] = true
    published[client.id][item.bufnr] = text_of(item.bufnr)
  end
  local own = client.handlers[PUBLISH]
  client.handlers = vim.tbl_extend("force", client.handlers, {
    [PUBLISH] = function(failure, params, ...)
      note(client, params)
      return (own or vim.lsp.handlers[PUBLISH])(failure, params, ...)
    end,
  })
end

---Starts keeping track. What a server has already reported on a buffer counts as current.
function M.listen()
  local group = vim.api.nvim_create_augroup("misar_diagnostics", {})
  vim.api.nvim_create_autocmd("LspAttach", {
    group = group,
    callback = function(event)
      listen_to(vim.lsp.get_client_by_id(event.data.client_id))
    end,
  })
  vim.api.nvim_create_autocmd("BufReadPost", {
    group = group,
    callback = function(event)
      reads[event.buf] = (reads[event.buf] or 0) + 1
    end,
  })
  for _, client in ipairs(package.loaded["vim.lsp"] and vim.lsp.get_clients() or {}) do
    listen_to(client)
  end
end

---@param client vim.lsp.Client
---@param buffer integer
---@return boolean
function M.has_published(client, buffer)
  return vim.tbl_get(published, client.id, buffer) == text_of(buffer)
end

---False for a client, such as one for completions, that shows no sign of checking code.
---@param client vim.lsp.Client
---@return boolean
function M.may_publish(client)
  local offers = client.server_capabilities or {}
  return not client.initialized
    or (publishers[client.id] or offers.definitionProvider or offers.hoverProvider or offers.codeActionProvider)
      ~= nil
end

---The parameters of each request that it takes to get all of a server's diagnostics for a buffer.
---@param client vim.lsp.Client
---@param buffer integer
---@return table[]
function M.pulls(client, buffer)
  -- Neovim 0.12 lists registrations by capability. Earlier ones give a single one, by method.
  local scope = { bufnr = buffer }
  ---@type table
  local registrations = vim.fn.has("nvim-0.12") == 1 and client.dynamic_capabilities:get("diagnosticProvider", scope)
    or { client.dynamic_capabilities:get(M.PULL, scope) }
  local providers = {}
  for _, registration in ipairs(registrations) do
    table.insert(providers, registration.registerOptions or {})
  end
  return vim.tbl_map(function(provider)
    local identifier = type(provider) == "table" and provider.identifier or nil
    return { textDocument = { uri = vim.uri_from_bufnr(buffer) }, identifier = identifier }
  end, #providers > 0 and providers or { client.server_capabilities.diagnosticProvider or {} })
end

return M
