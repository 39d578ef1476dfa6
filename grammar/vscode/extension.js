const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("netrig").get("path"), args: ["lsp"] };
  client = new LanguageClient("netrig", "netrig", server, { documentSelector: [{ language: "netrig" }] });
  return client.start();
};

exports.deactivate = () => client?.stop();
