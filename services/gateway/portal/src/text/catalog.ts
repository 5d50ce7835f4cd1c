import approvals from "./approvals.json";
import automation from "./automation.json";
import common from "./common.json";
import connectors from "./connectors.json";
import forms from "./forms.json";
import knowledge from "./knowledge.json";

export default { ...common, ...approvals, ...automation, ...connectors, ...forms, ...knowledge };
