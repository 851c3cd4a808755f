-- What this shim shares with Vim's. It is declared in src/frontend/editor/tables.rs.
local folder = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h")

---@class misar.Tables: misar.tables.Tables
---@field folder string # the one that the plugin was loaded from
local tables = vim.json.decode(table.concat(vim.fn.readfile(folder .. "/plugin/misar.json")))
tables.folder = folder

return tables
